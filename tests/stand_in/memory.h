// The stand-in driver's memory. A device's is out of reach, except while work on it runs.

#ifndef STENCILD_TESTS_STAND_IN_MEMORY_H_
#define STENCILD_TESTS_STAND_IN_MEMORY_H_

#include "tests/stand_in/call.h"

namespace stencild::stand_in {

// What memory holds before it is written. It is a huge number in every type.
inline constexpr int kGarbage = 0x7f;

// Lets kernels reach the memory of `device`, until CloseMemory().
void OpenMemory(const Device& device);
void CloseMemory();

// Whether something has written just past the end of an open allocation. Farther out is unmapped.
bool HasBeenOverrun();

// Whether `address` lies in an allocation, or in a range that StandInManage() was given.
bool IsDeviceAddress(uint64_t address);

// Whether `word` is surely the address of memory that no GPU can reach.
bool IsHostAddress(uint64_t word);

}  // namespace stencild::stand_in

#endif  // STENCILD_TESTS_STAND_IN_MEMORY_H_
