#include "storage/replica/transfer.hpp"

#include <algorithm>

#include "storage/checkpoint.hpp"

namespace storage {
namespace {

std::filesystem::path new_folder(Replica& replica) {
  static std::atomic<std::uint64_t> count = 0;
  auto folder = replica.vault().directory.checkpoints() / std::to_string(++count);
  make_directories(folder);
  return folder;
}

void remove_quietly(const std::filesystem::path& folder) {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

}  // namespace

OutgoingCheckpoint::OutgoingCheckpoint(Replica& replica) : folder_(new_folder(replica)) {
  try {
    copy_checkpoint(replica.vault().database(), folder_, 0);
    for (const auto& entry : std::filesystem::directory_iterator{folder_}) {
      names_.push_back(entry.path().filename());
      bytes_ += entry.file_size();
    }
  } catch (const std::exception& failure) {
    remove_quietly(folder_);
    throw StorageError(fmt::format("cannot make a checkpoint: {}", failure.what()));
  }
}

OutgoingCheckpoint::~OutgoingCheckpoint() { remove_quietly(folder_); }

std::optional<std::string> OutgoingCheckpoint::read(std::string& piece, std::size_t most_bytes) {
  if (names_.empty()) return std::nullopt;
  std::string name = names_.back();
  piece.resize(most_bytes);
  piece.resize(PlainFile{folder_ / name, O_RDONLY}.read(offset_, piece.data(), most_bytes));
  offset_ += piece.size();
  if (piece.size() < most_bytes) {
    // The store may have deleted its own link meanwhile, and the space can then come back.
    remove_quietly(folder_ / name);
    names_.pop_back();
    offset_ = 0;
  }
  return name;
}

IncomingCheckpoint::IncomingCheckpoint(Replica& replica)
    : replica_(replica), folder_(new_folder(replica)) {}

IncomingCheckpoint::~IncomingCheckpoint() { remove_quietly(folder_); }

bool IncomingCheckpoint::write(std::string_view name, std::string_view piece) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.';
  };
  if (name.empty() || name.front() == '.' || !std::ranges::all_of(name, is_plain)) return false;
  if (!file_ || file_->path().filename() != name) {
    if (file_) file_->sync();
    file_.emplace(folder_ / name, O_WRONLY | O_CREAT | O_TRUNC);
    offset_ = 0;
  }
  file_->write(offset_, piece);
  offset_ += piece.size();
  return true;
}

void IncomingCheckpoint::install() {
  if (file_) file_->sync();
  sync_directory(folder_);
  replica_.install(folder_);
}

}  // namespace storage
