#pragma once

#include "tests/fuzz/steps.hpp"

// The sessions of a few clients as an input.
namespace tests::fuzz {

// The low bits of a step's kind.
enum class Act : std::uint8_t {
  method,   // A channel (one byte), then a frame's payload.
  header,   // The same.
  body,     // The same.
  message,  // A channel, the body's size (two bytes), basic.publish as a short string, properties.
  bytes,    // Sent as they are.
  change_client,  // Its number. One that is new has done its handshake, unless the number is 0.
  wait,           // Tenths of a second (two bytes).
  drop_socket,
  toggle_reading,
  toggle_disk,
  toggle_alarm,
  restart_host,  // As when the store has failed.
  give_up_input,
};
inline constexpr std::uint8_t act_bits = 0x0F;
// With this bit, what the step sends comes in the same read as what the next one does.
inline constexpr std::uint8_t pipelined = 0x10;

// From the protocol header to the opening of channel 1.
Steps handshake_steps();
Inputs session_seeds();

}  // namespace tests::fuzz
