#include "server/net/tls.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <stdexcept>
#include <system_error>

namespace server {
namespace {

void require(bool succeeded, std::string_view what, const std::string& path) {
  if (succeeded) return;
  throw std::runtime_error(
      fmt::format("cannot use {} as the TLS {}: {}", path, what, take_tls_failure()));
}

std::shared_ptr<SSL_CTX> load(const TlsSettings& settings) {
  ERR_clear_error();
  std::shared_ptr<SSL_CTX> owner{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  SSL_CTX* const context = owner.get();
  if (context == nullptr) throw std::runtime_error("cannot set up TLS: " + take_tls_failure());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // A resumed session would outlast a change of whom we trust.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION |
                                   SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                SSL_MODE_RELEASE_BUFFERS);
  // OpenSSL would otherwise ask the terminal for an encrypted key's passphrase.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });

  require(SSL_CTX_use_certificate_chain_file(context, settings.certificate.c_str()) == 1,
          "certificate", settings.certificate);
  require(SSL_CTX_use_PrivateKey_file(context, settings.key.c_str(), SSL_FILETYPE_PEM) == 1 &&
              SSL_CTX_check_private_key(context) == 1,
          "key (unencrypted PEM, for that certificate)", settings.key);
  if (!settings.authorities.empty()) {
    require(SSL_CTX_load_verify_file(context, settings.authorities.c_str()) == 1, "authorities",
            settings.authorities);
    SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(settings.authorities.c_str()));
  }
  return owner;
}

std::string text_of(const X509_NAME* name) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> out{BIO_new(BIO_s_mem()), BIO_free};
  X509_NAME_print_ex(out.get(), name, 0, XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
  char* text = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(out.get(), &text));
  return size == 0 ? "" : std::string{text, size};
}

std::string text_of(const ASN1_STRING* value) {
  unsigned char* utf8 = nullptr;
  const int size = ASN1_STRING_to_UTF8(&utf8, value);
  std::string text = size > 0 ? std::string(reinterpret_cast<char*>(utf8), size) : "";
  OPENSSL_free(utf8);
  return text;
}

// Empty if there are several, since either could be meant.
std::string common_name(const X509_NAME* subject) {
  const int at = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (at < 0 || X509_NAME_get_index_by_NID(subject, NID_commonName, at) >= 0) return {};
  return text_of(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at)));
}

std::string first_alternative_name(const X509* certificate) {
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> names{
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free};
  for (int index = 0; index < sk_GENERAL_NAME_num(names.get()); ++index) {
    const GENERAL_NAME* const name = sk_GENERAL_NAME_value(names.get(), index);
    if (name->type == GEN_DNS || name->type == GEN_EMAIL || name->type == GEN_URI)
      return text_of(name->d.ia5);
  }
  return {};
}

std::chrono::system_clock::time_point expiry_of(const X509* certificate) {
  // The clock ends in 2262, and a certificate that never expires says 9999.
  constexpr std::time_t latest = 9'000'000'000;
  std::tm time{};
  ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &time);
  return std::chrono::system_clock::from_time_t(std::min(timegm(&time), latest));
}

}  // namespace

void FreeTlsSession::operator()(SSL* session) const { SSL_free(session); }

std::string take_tls_failure() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* const reason = ERR_reason_error_string(code);
  return reason == nullptr ? "no reason was given" : reason;
}

TlsContext::TlsContext(TlsSettings settings)
    : settings_(std::move(settings)), context_(load(settings_)) {}

void TlsContext::reload() {
  auto fresh = load(settings_);
  const std::lock_guard lock{mutex_};
  context_ = std::move(fresh);
}

std::shared_ptr<SSL_CTX> TlsContext::current() const {
  const std::lock_guard lock{mutex_};
  return context_;
}

std::chrono::system_clock::time_point TlsContext::expires_at() const {
  const auto context = current();
  auto earliest = expiry_of(SSL_CTX_get0_certificate(context.get()));
  STACK_OF(X509)* chain = nullptr;
  SSL_CTX_get0_chain_certs(context.get(), static_cast<void*>(&chain));
  for (int index = 0; index < sk_X509_num(chain); ++index) {
    earliest = std::min(earliest, expiry_of(sk_X509_value(chain, index)));
  }
  return earliest;
}

TlsSession TlsContext::open_session(int socket, ClientCertificate wanted) const {
  TlsSession session{SSL_new(current().get())};
  if (!session || SSL_set_fd(session.get(), socket) != 1)
    throw std::runtime_error(take_tls_failure());
  if (wanted != ClientCertificate::not_asked && !settings_.authorities.empty()) {
    const int strictness =
        wanted == ClientCertificate::required ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0;
    SSL_set_verify(session.get(), SSL_VERIFY_PEER | strictness, nullptr);
  }
  SSL_set_accept_state(session.get());
  return session;
}

TlsSession TlsContext::open_peer_session(int socket) const {
  TlsSession session = open_session(socket, ClientCertificate::not_asked);
  SSL_set_connect_state(session.get());
  return session;
}

void TlsContext::describe(const SSL& session, Peer& peer) const {
  routing::TlsFacts facts{SSL_get_version(&session), SSL_get_cipher_name(&session)};
  if (const X509* const certificate = SSL_get0_peer_certificate(&session)) {
    facts.subject = text_of(X509_get_subject_name(certificate));
    facts.issuer = text_of(X509_get_issuer_name(certificate));
    switch (settings_.login_from) {
      case LoginFrom::distinguished_name: peer.certified_user = facts.subject; break;
      case LoginFrom::common_name:
        peer.certified_user = common_name(X509_get_subject_name(certificate));
        break;
      case LoginFrom::alternative_name:
        peer.certified_user = first_alternative_name(certificate);
        break;
    }
  }
  peer.tls = std::make_shared<const routing::TlsFacts>(std::move(facts));
}

}  // namespace server
