#include "server/http/wire.hpp"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/beast/http/string_body.hpp>

#include "server/text.hpp"

namespace server::http {
namespace {

namespace beast = boost::beast::http;

template <typename View>
std::string copy_of(View view) {
  return {view.data(), view.size()};
}

Malformed head_too_large() {
  return {431, fmt::format("the request's head is larger than {} bytes", largest_head)};
}

Malformed too_large(std::size_t largest) {
  return {413, fmt::format("the body is larger than {} bytes", largest)};
}

}  // namespace

struct RequestParser::State {
  // False if it needs more.
  bool take_from(std::string& input) {
    if (input.empty()) return false;
    boost::system::error_code failure;
    input.erase(0, parser.put(boost::asio::buffer(input), failure));
    // What the parser leaves is part of a line, of the head or before a chunk.
    if (failure == beast::error::header_limit ||
        (failure == beast::error::need_more && input.size() > largest_head)) {
      throw head_too_large();
    }
    if (failure == beast::error::body_limit) throw too_large(largest_body);
    if (failure && failure != beast::error::need_more)
      throw Malformed{400, "malformed HTTP: " + failure.message()};
    return !failure;
  }

  beast::request_parser<beast::string_body> parser;
  std::size_t head_size = 0;  // Taken so far.
  std::size_t largest_body = 0;
  bool has_unknown_end = false;
};

RequestParser::RequestParser() : state_(std::make_unique<State>()) {
  state_->parser.header_limit(largest_head);
  state_->parser.body_limit(UINT64_MAX);
}

RequestParser::~RequestParser() = default;

bool RequestParser::read_head(std::string& input, Request& request) {
  auto& parser = state_->parser;
  while (!parser.is_header_done()) {
    // The parser's own limit starts again with each line that it has taken.
    const std::size_t received = state_->head_size + input.size();
    const bool has_advanced = state_->take_from(input);
    state_->head_size = received - input.size();
    if ((has_advanced ? state_->head_size : received) > largest_head) throw head_too_large();
    if (!has_advanced) return false;
  }
  request.method = copy_of(parser.get().method_string());
  request.target = copy_of(parser.get().target());
  for (const auto& field : parser.get()) {
    request.headers.emplace(lower_case(copy_of(field.name_string())), copy_of(field.value()));
  }
  // Its body would be taken for the next request.
  if (request.headers.contains("transfer-encoding") && !parser.chunked()) {
    state_->has_unknown_end = true;
    throw Malformed{400, "the only transfer encoding is chunked"};
  }
  return true;
}

std::size_t RequestParser::limit_body(std::size_t largest) {
  auto& parser = state_->parser;
  const std::uint64_t size = parser.chunked() ? largest : parser.content_length().value_or(0);
  if (size > largest) throw too_large(largest);
  parser.body_limit(state_->largest_body = largest);
  return size;
}

bool RequestParser::read_body(std::string& input, Request& request) {
  state_->parser.eager(true);
  while (!is_done()) {
    if (!state_->take_from(input)) return false;
  }
  request.body = std::move(state_->parser.get().body());
  return true;
}

bool RequestParser::is_done() const { return state_->parser.is_done(); }
bool RequestParser::keeps_alive() const {
  return is_done() && !state_->has_unknown_end && state_->parser.keep_alive();
}
bool RequestParser::takes_chunks() const { return state_->parser.get().version() >= 11; }

std::string encode_head(const Response& response, Framing framing, bool keeps_alive) {
  std::string head =
      fmt::format("HTTP/1.1 {} {}\r\n", response.status,
                  copy_of(beast::obsolete_reason(beast::int_to_status(response.status))));
  const auto add = [&](std::string_view name, const auto& value) {
    head += fmt::format("{}: {}\r\n", name, value);
  };
  if (framing == Framing::chunks) add("Transfer-Encoding", "chunked");
  if (framing == Framing::length && response.status != 204)
    add("Content-Length", response.body.size());
  if (!response.content_type.empty()) add("Content-Type", response.content_type);
  add("Connection", keeps_alive ? "keep-alive" : "close");
  add("Cache-Control", "no-store");
  add("X-Content-Type-Options", "nosniff");
  add("Referrer-Policy", "same-origin");
  add("Content-Security-Policy",
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src "
      "'self'; "
      "base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
  for (const auto& [name, value] : response.headers) add(name, value);
  return head + "\r\n";
}

std::string encode_part(std::string part, Framing framing, bool is_last) {
  if (framing != Framing::chunks) return part;
  std::string chunks = part.empty() ? "" : fmt::format("{:x}\r\n{}\r\n", part.size(), part);
  return is_last ? chunks + "0\r\n\r\n" : chunks;
}

}  // namespace server::http
