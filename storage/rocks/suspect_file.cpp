#include "storage/rocks/suspect_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <rocksdb/file_checksum.h>
#include <sys/file.h>
#include <unistd.h>

#include <bit>
#include <cerrno>

#include "storage/types.hpp"

namespace storage {

SuspectFile::SuspectFile(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (!exists() && errno != ENOENT) fail("open");
  if (exists() && is_regular_file(path_)) size_ = file_size(path_);
}

SuspectFile::~SuspectFile() {
  if (exists()) ::close(descriptor_);
}

std::string SuspectFile::read(std::uint64_t offset, std::uint64_t count) const {
  constexpr std::uint64_t page_size = 4096;
  std::string bytes(std::min(count, size_ - std::min(offset, size_)), '\0');
  for (std::uint64_t done = 0; done < bytes.size();) {
    const ssize_t got =
        ::pread(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    // A file system that has checksums of its own reports a bad one in either way.
    if (got < 0 && errno != EIO && errno != EBADMSG) fail("read");
    done += got > 0 ? got : page_size - (offset + done) % page_size;
  }
  return bytes;
}

bool SuspectFile::try_lock() const {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail("lock");
  return false;
}

void SuspectFile::fail(std::string_view action) const {
  throw StorageError(fmt::format("cannot {} {}: {}", action, path_.string(),
                                 std::generic_category().message(errno)));
}

std::uint64_t read_little_endian(amqp::Reader& in, std::size_t bytes) {
  std::uint64_t number = 0;
  for (std::size_t index = 0; index < bytes; ++index) {
    number |= std::uint64_t{in.u8()} << (8 * index);
  }
  return number;
}

std::uint64_t read_varint(amqp::Reader& in) {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const std::uint64_t byte = in.u8();
    number |= (byte & 0x7FU) << shift;
    if (byte < 0x80U) return number;
  }
  in.fail();
  return 0;
}

std::uint32_t stored_crc(std::string_view bytes) {
  constexpr std::uint32_t mask = 0xA282EAD8;
  const auto crc = rocksdb::GetFileChecksumGenCrc32cFactory()->CreateFileChecksumGenerator({});
  crc->Update(bytes.data(), bytes.size());
  crc->Finalize();
  return std::rotr(amqp::load<std::uint32_t>(crc->GetChecksum().data()), 15) + mask;
}

}  // namespace storage
