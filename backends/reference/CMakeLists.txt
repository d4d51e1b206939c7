stencild_library(reference
  SOURCES evaluator.cc interpreter.cc scan_ranges.cc
  PUBLIC stencild::ir)
