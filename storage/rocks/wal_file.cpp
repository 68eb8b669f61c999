#include "storage/rocks/wal_file.hpp"

namespace storage {
namespace {

// A record is cut into fragments, none of which crosses the end of a block.
constexpr std::uint64_t block_size = std::uint64_t{32} * 1024;
constexpr std::size_t header_size = 7;

struct Fragment {
  enum class Place : std::uint8_t { whole = 1, first = 2, middle = 3, last = 4 };

  bool starts_record() const {
    return is_sound && (place == Place::whole || place == Place::first);
  }
  bool ends_record() const { return is_sound && (place == Place::whole || place == Place::last); }

  Place place{};
  std::string_view payload;
  bool is_sound = false;
};

Fragment fragment_at(std::string_view rest_of_block) {
  amqp::Reader in{rest_of_block};
  const std::uint64_t crc = read_little_endian(in, 4);
  const std::size_t size = read_little_endian(in, 2);
  Fragment fragment{static_cast<Fragment::Place>(in.u8()), in.bytes(size)};
  fragment.is_sound = !in.failed() && fragment.place >= Fragment::Place::whole &&
                      fragment.place <= Fragment::Place::last &&
                      crc == stored_crc(rest_of_block.substr(header_size - 1, size + 1));
  return fragment;
}

// Whether sound fragments lead from here to the end of the block, or to its padding. One that only
// stands in a message's body does not.
bool starts_sound_rest(std::string_view rest) {
  do {
    const Fragment fragment = fragment_at(rest);
    if (!fragment.is_sound) return false;
    rest.remove_prefix(header_size + fragment.payload.size());
  } while (rest.find_first_not_of('\0') != std::string_view::npos);
  return true;
}

// All that comes before the next sound one is taken for one flawed fragment.
// Requires: there is room for a header.
Fragment next_fragment(std::string_view rest_of_block) {
  Fragment fragment = fragment_at(rest_of_block);
  if (fragment.is_sound) return fragment;
  const std::string_view rest = rest_of_block.substr(header_size);
  std::size_t size = 0;
  while (size < rest.size() && !starts_sound_rest(rest.substr(size))) ++size;
  fragment.payload = rest.substr(0, size);
  return fragment;
}

std::uint64_t start_of_padding(const SuspectFile& file) {
  for (std::uint64_t end = file.size(); end > 0;) {
    const std::uint64_t count = std::min(end, block_size);
    end -= count;
    const std::size_t last = file.read(end, count).find_last_not_of('\0');
    if (last != std::string::npos) return end + last + 1;
  }
  return 0;
}

void add_flaw(WalRecord& record, std::size_t from) {
  record.flaw = {record.flaw ? record.flaw->from : from, record.bytes.size()};
}

}  // namespace

void read_wal(const SuspectFile& file, const std::function<bool(const WalRecord&)>& visit) {
  std::optional<WalRecord> record;
  const auto finish = [&](bool has_its_end) {
    if (!record) return true;
    if (!has_its_end) add_flaw(*record, record->bytes.size());
    return visit(*std::exchange(record, std::nullopt));
  };

  const std::uint64_t end = start_of_padding(file);
  for (std::uint64_t start = 0; start < end; start += block_size) {
    std::string block = file.read(start, block_size);
    block.resize(block_size);
    for (std::size_t at = 0; at + header_size <= block_size && start + at < end;) {
      Fragment fragment = next_fragment(std::string_view{block}.substr(at));
      if (fragment.starts_record() && !finish(false)) return;
      const std::uint64_t offset = start + at;
      at += header_size + fragment.payload.size();
      if (start + at > file.size() || (!record && !fragment.starts_record())) {
        fragment.is_sound = false;
      }
      if (!record) record = WalRecord{offset};
      record->end = start + at;
      record->bytes += fragment.payload;
      if (!fragment.is_sound) add_flaw(*record, record->bytes.size() - fragment.payload.size());
      if (fragment.ends_record() && !finish(true)) return;
    }
  }
  finish(false);
}

std::uint64_t sound_size_of_wal(const SuspectFile& file) {
  std::uint64_t size = 0;
  read_wal(file, [&](const WalRecord& record) {
    if (!record.flaw) size = record.end;
    return !record.flaw;
  });
  return size;
}

std::vector<KeyVersion> entries_of(const WalRecord& record) {
  using enum KeyVersion::Kind;
  amqp::Reader in{record.bytes};
  const auto position = [&] { return record.bytes.size() - in.rest().size(); };
  read_little_endian(in, 8);  // The sequence number.
  const std::uint64_t count = read_little_endian(in, 4);

  std::vector<KeyVersion> entries;
  std::size_t before_flaw = 0;
  std::uint64_t seen = 0;
  for (; !in.at_end(); ++seen) {
    const std::size_t start = position();
    KeyVersion entry{static_cast<KeyVersion::Kind>(in.u8()),
                     std::string{in.bytes(read_varint(in))}};
    if (entry.kind == value || entry.kind == erased_range) {
      entry.value = in.bytes(read_varint(in));
    } else if (entry.kind != erased) {
      in.fail();
    }
    if (in.failed()) break;
    const bool is_before = !record.flaw || position() <= record.flaw->from;
    if (is_before || start >= record.flaw->to) entries.push_back(std::move(entry));
    if (is_before) ++before_flaw;
  }
  // The way through the flaw was right only if it leads to the very end, in as many steps.
  if (!in.complete() || seen != count) entries.resize(before_flaw);
  return entries;
}

}  // namespace storage
