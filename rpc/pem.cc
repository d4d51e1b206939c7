#include "rpc/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>

#include "absl/cleanup/cleanup.h"
#include "base/os/file.h"
#include "base/status.h"

namespace stencild {
namespace {

// Returns the first PEM object in `text` that `read` accepts, or null if there is none.
template <typename T>
auto ParseFirst(const std::string& text, T* (*read)(BIO*, T**, pem_password_cb*, void*),
                void (*dispose)(T*)) {
  const std::unique_ptr<BIO, void (*)(BIO*)> input(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_vfree);
  // Without this callback, OpenSSL would prompt for a password at the terminal.
  const auto no_password = [](char*, int, int, void*) { return -1; };
  std::unique_ptr<T, void (*)(T*)> parsed(read(input.get(), nullptr, no_password, nullptr),
                                          dispose);
  ERR_clear_error();
  return parsed;
}

}  // namespace

absl::StatusOr<std::string> ReadCertificates(const std::string& path) {
  ASSIGN_OR_RETURN(std::string text, ReadFile(path));
  if (ParseFirst(text, PEM_read_bio_X509, X509_free) == nullptr) {
    return Invalid(path, " holds no certificate in PEM form");
  }
  return text;
}

absl::StatusOr<KeyPair> ReadKeyPair(const std::string& certificate_path,
                                    const std::string& key_path) {
  KeyPair pair;
  ASSIGN_OR_RETURN(pair.certificates, ReadCertificates(certificate_path));
  ASSIGN_OR_RETURN(pair.key, ReadFile(key_path));
  const auto certificate = ParseFirst(pair.certificates, PEM_read_bio_X509, X509_free);
  const auto key = ParseFirst(pair.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (key == nullptr) {
    return Invalid(key_path, " holds no private key in PEM form and without a password");
  }
  const absl::Cleanup forget_errors = [] { ERR_clear_error(); };
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return Invalid(key_path, " is not the key of ", certificate_path);
  }
  int seconds = 0;
  ASN1_TIME_diff(&pair.days_left, &seconds, nullptr, X509_get0_notAfter(certificate.get()));
  if (pair.days_left < 0 || seconds < 0) {
    return Invalid("the certificate in ", certificate_path, " has expired");
  }
  return pair;
}

}  // namespace stencild
