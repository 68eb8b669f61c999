#include "storage/rocks/blob_file.hpp"

namespace storage {
namespace {

constexpr std::size_t file_header_size = 30;
constexpr std::size_t record_header_size = 32;
constexpr std::size_t footer_size = 32;
constexpr std::size_t crc_size = 4;

// The magic number and version 1. The rest is zeros, for no compression and no expiry.
std::string file_header() {
  std::string header{"\x37\x8F\x24\x00\x01", 5};
  header.resize(file_header_size);
  return header;
}

// Whether the last four bytes are the checksum of those before.
bool ends_in_its_crc(std::string_view bytes) {
  amqp::Reader in{bytes};
  const std::uint32_t crc = stored_crc(in.bytes(bytes.size() - crc_size));
  return read_little_endian(in, crc_size) == crc && in.complete();
}

}  // namespace

BlobPlace BlobPlace::decode(std::string_view bytes) {
  amqp::Reader in{bytes};
  in.u8();  // The kind of place.
  return {read_varint(in), read_varint(in), read_varint(in)};
}

// A record's header ends with the checksum of the key and the value that follow it.
std::optional<std::string> read_blob(const SuspectFile& file, std::string_view key,
                                     BlobPlace place) {
  const std::size_t lead = crc_size + key.size();
  std::string bytes = file.read(place.offset - lead, lead + place.size);
  amqp::Reader in{bytes};
  const std::uint64_t crc = read_little_endian(in, crc_size);
  if (bytes.size() != lead + place.size || !in.rest().starts_with(key) ||
      crc != stored_crc(in.rest())) {
    return std::nullopt;
  }
  return std::move(bytes.erase(0, lead));
}

bool scan_blobs(const SuspectFile& file, std::uint64_t number,
                const std::function<void(std::string_view, BlobPlace)>& visit) {
  bool is_sound = file.read(0, file_header_size) == file_header();
  for (std::uint64_t at = file_header_size;;) {
    if (at + footer_size == file.size()) {
      return is_sound && ends_in_its_crc(file.read(at, footer_size));
    }
    const std::string header = file.read(at, record_header_size - crc_size);
    if (!ends_in_its_crc(header)) return false;
    amqp::Reader in{header};
    const std::string key = file.read(at + record_header_size, read_little_endian(in, 8));
    const BlobPlace place{number, at + record_header_size + key.size(), read_little_endian(in, 8)};
    if (!read_blob(file, key, place)) {
      is_sound = false;
    } else {
      visit(key, place);
    }
    at = place.offset + place.size;
  }
}

}  // namespace storage
