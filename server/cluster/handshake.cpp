#include "server/cluster/handshake.hpp"

#include <openssl/hmac.h>
#include <openssl/ssl.h>

#include <asio/connect.hpp>
#include <asio/steady_timer.hpp>

#include "server/access/password.hpp"
#include "server/text.hpp"
#include "storage/data_directory.hpp"

namespace server::cluster {
namespace {

using asio::ip::tcp;

constexpr unsigned protocol_version = 1;
constexpr std::chrono::seconds time_for_handshake{2};
constexpr std::size_t largest_note = 64 * routing::kib;
constexpr std::size_t digest_size = 32;

const unsigned char* as_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

Json introduction() {
  return {{"protocol", protocol_version},
          {"format", storage::format_version},
          {"nonce", to_base64(access::random_bytes(digest_size))}};
}

// Empty if the two can work together.
std::string mismatch_with(const Json& other) {
  const unsigned protocol = other.at("protocol");
  const unsigned format = other.at("format");
  if (protocol == protocol_version && format == storage::format_version) return {};
  return fmt::format(
      "one side has cluster protocol {} and storage format {}, and the other {} and {}",
      protocol_version, storage::format_version, protocol, format);
}

// Notes of JSON behind a `u32` length, in turns.
class Parley : public std::enable_shared_from_this<Parley> {
 public:
  Parley(asio::io_context& io, const Credentials& credentials, OnFailure on_failure)
      : credentials_(credentials),
        on_failure_(std::move(on_failure)),
        timer_(io),
        resolver_(io),
        socket_(io) {}

  void dial(const std::string& host, std::uint16_t port, Json request, OnOpen on_open) {
    request_ = std::move(request);
    on_open_ = std::move(on_open);
    watch_time();
    resolver_.async_resolve(
        host, std::to_string(port), later([this](const auto& endpoints) {
          asio::async_connect(socket_, endpoints, later([this](const tcp::endpoint& /*chosen*/) {
                                socket_.non_blocking(true);
                                socket_.set_option(tcp::no_delay{true});
                                socket_.set_option(tcp::socket::keep_alive{true});
                                stream_.emplace(std::move(socket_));
                                if (credentials_.tls != nullptr)
                                  stream_->start_tls_as_peer(*credentials_.tls);
                                introduce();
                              }));
        }));
  }

  void answer(Stream&& stream, std::function<Verdict(const Json&)> judge) {
    stream_.emplace(std::move(stream));
    judge_ = std::move(judge);
    watch_time();
    guard([this] { receive([this](const Json& theirs) { challenge(theirs); }); });
  }

 private:
  using Then = std::function<void()>;
  using OnNote = std::function<void(const Json&)>;

  void guard(const Then& step) {
    if (is_over_) return;
    try {
      step();
    } catch (const Json::exception&) {
      fail("it has sent a malformed handshake");
    } catch (const std::system_error& failure) {
      fail(failure.code().message());
    } catch (const std::runtime_error& failure) {
      fail(failure.what());
    }
  }

  // A completion handler that goes on with `step`.
  template <typename Step>
  struct Later {
    void operator()(std::error_code failure, const auto&... results) const {
      self->guard([&] {
        if (failure) throw std::system_error(failure);
        step(results...);
      });
    }
    std::shared_ptr<Parley> self;
    Step step;
  };
  template <typename Step>
  Later<Step> later(Step step) {
    return {shared_from_this(), std::move(step)};
  }

  void watch_time() {
    timer_.expires_after(time_for_handshake);
    timer_.async_wait(later([this] { fail("no answer in time"); }));
  }

  void end() {
    is_over_ = true;
    timer_.cancel();
    resolver_.cancel();
  }

  void fail(const std::string& cause) {
    end();
    std::error_code ignored;
    socket_.close(ignored);
    if (stream_) stream_->close();
    on_failure_(cause);
  }

  void open() {
    end();
    on_open_(std::move(*stream_));
  }

  void send(const Json& note, Then then) {
    out_ = amqp::Writer{}.long_string(text_of(note)).str();
    flush(std::move(then));
  }

  void flush(Then then) {
    const auto taken = stream_->write(out_);
    if (!taken) throw std::runtime_error("it has closed the connection");
    if (out_.erase(0, *taken).empty()) return then();
    stream_->wait(tcp::socket::wait_write, later([this, then = std::move(then)] { flush(then); }));
  }

  void receive(OnNote then) {
    std::array<char, Stream::largest_record> buffer;
    const auto size = stream_->read(buffer);
    if (!size)
      throw std::runtime_error(
          "it has closed the connection; do both have --cluster-tls, or neither?");
    in_.append(buffer.data(), *size);
    amqp::Reader reader{in_};
    if (amqp::Reader{in_}.u32() > largest_note)
      throw std::runtime_error("it is no member of a cluster");
    if (const std::string_view note = reader.long_string(); !reader.failed()) {
      if (!reader.complete()) throw std::runtime_error("it has spoken out of turn");
      const Json parsed = parse_json(note);
      in_.clear();
      return then(parsed);
    }
    stream_->wait(tcp::socket::wait_read, later([this, then = std::move(then)] { receive(then); }));
  }

  std::string proof_by(std::string_view side) const {
    std::string session(digest_size, '\0');
    if (const SSL* const tls = stream_->tls()) {
      constexpr std::string_view label = "EXPORTER-leveret-cluster";
      if (SSL_export_keying_material(
              const_cast<SSL*>(tls), reinterpret_cast<unsigned char*>(session.data()),
              session.size(), label.data(), label.size(), nullptr, 0, 0) != 1) {
        throw std::runtime_error(take_tls_failure());
      }
    }
    const std::string text =
        amqp::Writer{}.long_string(side).long_string(transcript_).bytes(session).str();
    std::string digest(digest_size, '\0');
    HMAC(EVP_sha256(), credentials_.secret.data(), static_cast<int>(credentials_.secret.size()),
         as_bytes(text), text.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
    return to_base64(digest);
  }

  bool is_proof_by(std::string_view side, const Json& note) const {
    const std::string wanted = proof_by(side);
    const std::string given = note.value("proof", "");
    return given.size() == wanted.size() &&
           CRYPTO_memcmp(given.data(), wanted.data(), given.size()) == 0;
  }

  // The dialling side.
  void introduce() {
    if (stream_->tls() != nullptr) {
      if (const auto awaited = stream_->shake_hands()) {
        return stream_->wait(*awaited, later([this] { introduce(); }));
      }
    }
    const Json ours = introduction();
    transcript_ = ours.dump();
    send(ours, [this] { receive([this](const Json& theirs) { prove(theirs); }); });
  }

  void prove(const Json& theirs) {
    if (const std::string mismatch = mismatch_with(theirs); !mismatch.empty())
      return fail(mismatch);
    transcript_ += text_of(theirs) + text_of(request_);
    send({{"request", request_}, {"proof", proof_by("caller")}}, [this] {
      receive([this](const Json& verdict) {
        if (!is_proof_by("called", verdict)) return fail("the two have different secrets");
        verdict.contains("refusal") ? fail(verdict["refusal"]) : open();
      });
    });
  }

  // The answering side, which proves nothing to a stranger.
  void challenge(const Json& theirs) {
    const Json ours = introduction();
    transcript_ = text_of(theirs) + ours.dump();
    send(ours, [this, mismatch = mismatch_with(theirs)] {
      mismatch.empty() ? receive([this](const Json& note) { decide(note); }) : fail(mismatch);
    });
  }

  void decide(const Json& note) {
    transcript_ += text_of(note.at("request"));
    if (!is_proof_by("caller", note)) {
      return send(Json::object(), [this] { fail("it does not know the cluster's secret"); });
    }
    Verdict verdict = judge_(note["request"]);
    Json reply{{"proof", proof_by("called")}};
    if (!verdict.on_open) reply["refusal"] = verdict.refusal;
    on_open_ = std::move(verdict.on_open);
    send(reply, [this] { on_open_ ? open() : end(); });
  }

  const Credentials& credentials_;
  OnFailure on_failure_;
  OnOpen on_open_;
  std::function<Verdict(const Json&)> judge_;
  asio::steady_timer timer_;
  tcp::resolver resolver_;
  tcp::socket socket_;  // Until it is connected.
  std::optional<Stream> stream_;
  Json request_;
  std::string transcript_;
  std::string in_;
  std::string out_;
  bool is_over_ = false;
};

}  // namespace

std::string secret_check_of(const ClusterSettings& settings) {
  constexpr int rounds = 100'000;
  const std::string salt = "leveret cluster " + settings.name;
  std::string digest(digest_size, '\0');
  PKCS5_PBKDF2_HMAC(settings.secret.data(), static_cast<int>(settings.secret.size()),
                    as_bytes(salt), static_cast<int>(salt.size()), rounds, EVP_sha256(),
                    digest_size, reinterpret_cast<unsigned char*>(digest.data()));
  return to_base64(digest);
}

void dial(asio::io_context& io, const Credentials& credentials, const std::string& host,
          std::uint16_t port, Json request, OnOpen on_open, OnFailure on_failure) {
  std::make_shared<Parley>(io, credentials, std::move(on_failure))
      ->dial(host, port, std::move(request), std::move(on_open));
}

void answer(asio::io_context& io, Stream&& stream, const Credentials& credentials,
            std::function<Verdict(const Json&)> judge, OnFailure on_failure) {
  std::make_shared<Parley>(io, credentials, std::move(on_failure))
      ->answer(std::move(stream), std::move(judge));
}

}  // namespace server::cluster
