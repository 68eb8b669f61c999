#pragma once

#include <atomic>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cstdint>
#include <memory>
#include <string_view>

namespace amqp {

// From this size up a body is kept apart from its message, in memory and on disk.
inline constexpr std::size_t large_body_size = std::size_t{32} * 1024;

// Shared by a message and by those made from it with other properties.
struct LargeBody {
  std::unique_ptr<char[]> bytes;
  // The store's name for these bytes, so that it writes them once; 0 until it gives one.
  std::atomic<std::uint64_t> stored_as{0};
  std::shared_ptr<void> claim;  // On the memory for these bytes; it ends with them.
};

// All of a message but its body.
struct Envelope {
  std::string_view exchange;
  std::string_view routing_key;
  std::string_view properties;  // Encoded.
  std::string_view notes;       // What the broker remembers of it, and clients never see.
};

class Message;
using MessageRef = boost::intrusive_ptr<const Message>;

// Immutable, reference-counted bytes: one allocation, two with a large body.
// Any thread may read a message or copy a reference to it.
class Message {
 public:
  // A message whose body the caller fills in before anyone else sees it.
  struct Draft {
    MessageRef message;
    char* body = nullptr;
  };

  static Draft draft(const Envelope& envelope, std::size_t body_size);
  static MessageRef make(const Envelope& envelope, std::string_view body);
  // The same body in another envelope. A large body is shared, not copied.
  MessageRef with(const Envelope& envelope) const;

  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;

  std::string_view exchange() const { return {bytes(), exchange_size_}; }
  std::string_view routing_key() const { return after(exchange(), routing_key_size_); }
  std::string_view properties() const { return after(routing_key(), properties_size_); }
  std::string_view notes() const { return after(properties(), notes_size_); }
  bool has_envelope_of(const Message& other) const {
    return exchange_size_ == other.exchange_size_ && routing_key_size_ == other.routing_key_size_ &&
           properties_size_ == other.properties_size_ && envelope() == other.envelope();
  }
  std::string_view body() const {
    return large_body_ ? std::string_view{large_body_->bytes.get(), body_size_}
                       : after(notes(), body_size_);
  }
  // Null for a small body.
  LargeBody* large_body() const { return large_body_.get(); }

  // The memory that it keeps alive.
  std::size_t footprint() const { return sizeof(Message) + envelope().size() + body_size_; }
  // What each queue that stores it writes: all but a large body, which they share.
  std::size_t copied_bytes() const {
    return footprint() - (large_body() == nullptr ? 0 : body_size_);
  }

 private:
  Message(const Envelope& envelope, std::size_t body_size, std::shared_ptr<LargeBody> large_body);
  ~Message() = default;
  static Draft allocate(const Envelope& envelope, std::size_t body_size,
                        std::shared_ptr<LargeBody> large_body);
  void destroy() const;

  const char* bytes() const { return reinterpret_cast<const char*>(this + 1); }
  std::string_view envelope() const {
    return {bytes(),
            std::size_t{exchange_size_} + routing_key_size_ + properties_size_ + notes_size_};
  }
  static std::string_view after(std::string_view part, std::size_t size) {
    return {part.data() + part.size(), size};
  }

  friend void intrusive_ptr_add_ref(const Message* message) {
    message->references_.fetch_add(1, std::memory_order_relaxed);
  }
  friend void intrusive_ptr_release(const Message* message) {
    // A sole owner races with nobody, and can skip the locked instruction.
    if (message->references_.load(std::memory_order_acquire) == 1 ||
        message->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      message->destroy();
    }
  }

  std::shared_ptr<LargeBody> large_body_;
  mutable std::atomic<std::uint32_t> references_{1};
  std::uint32_t body_size_;
  std::uint32_t properties_size_;
  std::uint32_t notes_size_;
  std::uint8_t exchange_size_;
  std::uint8_t routing_key_size_;
};

}  // namespace amqp
