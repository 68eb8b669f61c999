#include "storage/replica/commit_log.hpp"

#include <rocksdb/file_system.h>

#include <algorithm>

#include "storage/fields.hpp"
#include "storage/rocks/opening.hpp"
#include "storage/rocks/suspect_file.hpp"

namespace storage {
namespace {

constexpr const char* witness_name = "commits.synced";
constexpr const char* draft_name = "commits.new";

std::string testimony_of(EntryNumber synced) {
  amqp::Writer out;
  out.u64(synced);
  return with_checksum(out);
}

void require_all_synced(const std::filesystem::path& folder, EntryNumber last) {
  const std::string stored = SuspectFile{folder / witness_name}.read(0, testimony_of(0).size());
  const EntryNumber synced = amqp::Reader{stored}.u64();
  if (stored != testimony_of(synced) || synced <= last) return;
  throw DamageError(fmt::format(
      "the cluster's log in {} can be read as far as entry {}, though entry {} was synced",
      folder.string(), last, synced));
}

}  // namespace

CommitLog::CommitLog(std::filesystem::path folder, const Settings& settings, LogPosition applied)
    : folder_(std::move(folder)),
      files_(file_system_of(settings)),
      segment_size_(std::min(16 * routing::mib, settings.memory / 6)),
      witness_(folder_ / witness_name, O_WRONLY | O_CREAT),
      last_(applied) {
  for (const LogPosition first : segments_in(folder_)) {
    segments_.push_back({first, SuspectFile{folder_ / segment_name(first)}.size()});
  }
  // First, so that a damaged log is left as it is.
  while (!segments_.empty()) {
    SegmentReader reader{folder_, segments_.back().first};
    amqp::Writer record;
    while (reader.read(record)) record.clear();
    require_all_synced(folder_, std::max(reader.next() - 1, applied.number));
    if (reader.next() > segments_.back().first.number) {
      last_ = {segments_.back().first.epoch, reader.next() - 1};
      break;
    }
    remove_segment(segments_.back().first);
    segments_.pop_back();
  }
  require_all_synced(folder_, last_.number);
  if (first() > applied.number + 1 || last_.number < applied.number) {
    throw DamageError(fmt::format("the store in {} has entry {}, but its log has {} to {}",
                                  folder_.string(), applied.number, first(), last_.number));
  }
  take_up_last_segment(last_.number);
}

CommitLog::~CommitLog() = default;

void CommitLog::verify(const std::filesystem::path& folder) {
  std::optional<EntryNumber> next;
  for (const LogPosition first : segments_in(folder)) {
    if (next && *next != first.number) {
      throw DamageError(fmt::format("entry {} of the cluster's log is damaged", *next));
    }
    SegmentReader reader{folder, first};
    amqp::Writer record;
    while (reader.read(record)) record.clear();
    next = reader.next();
  }
  if (next) require_all_synced(folder, *next - 1);
}

void CommitLog::remove_files(const std::filesystem::path& folder) {
  remove_tree(folder / witness_name);
  for (const LogPosition first : segments_in(folder)) {
    remove_tree(folder / segment_name(first));
    sync_directory(folder);
  }
}

// By a copy, which also leaves out a torn end. After a failed sync the kernel may show bytes that
// it will never write, so syncing the file as it is would prove nothing.
void CommitLog::take_up_last_segment(EntryNumber through) {
  open_.reset();
  if (segments_.empty()) return;
  Segment& segment = segments_.back();
  open_for_writing(folder_ / draft_name);
  std::uint64_t bytes = 0;
  amqp::Writer record;
  for (SegmentReader reader{folder_, segment.first}; reader.next() <= through; record.clear()) {
    if (!reader.read(record))
      throw DamageError(fmt::format("{} is damaged", reader.path().string()));
    write(record.view());
    bytes += record.size();
  }
  require(open_->Sync({}, nullptr), "sync the log in", folder_);
  require(
      files_->RenameFile(folder_ / draft_name, folder_ / segment_name(segment.first), {}, nullptr),
      "rename a segment in", folder_);
  sync_folder();
  const std::lock_guard lock{mutex_};
  segment.bytes = bytes;
}

void CommitLog::open_for_writing(const std::filesystem::path& path) {
  require(files_->NewWritableFile(path, {}, &open_, nullptr), "make", path);
}

void CommitLog::write(std::string_view bytes) {
  require(open_->Append(bytes, {}, nullptr), "write to the log in", folder_);
}

// Each removal is synced before the next, so that a power cut leaves no gap.
void CommitLog::remove_segment(LogPosition first) {
  require(files_->DeleteFile(folder_ / segment_name(first), {}, nullptr), "trim the log in",
          folder_);
  sync_folder();
}

void CommitLog::sync_folder() {
  std::unique_ptr<rocksdb::FSDirectory> directory;
  require(files_->NewDirectory(folder_, {}, &directory, nullptr), "open", folder_);
  require(directory->Fsync({}, nullptr), "sync", folder_);
  has_unsynced_name_ = false;
}

void CommitLog::note_synced(EntryNumber number) const { witness_.write(0, testimony_of(number)); }

EntryNumber CommitLog::first() const {
  const std::lock_guard lock{mutex_};
  return segments_.empty() ? last_.number + 1 : segments_.front().first.number;
}

LogPosition CommitLog::last() const {
  const std::lock_guard lock{mutex_};
  return last_;
}

History CommitLog::history() const {
  const std::lock_guard lock{mutex_};
  History runs;
  for (const auto& [first, bytes] : segments_) {
    if (!runs.empty() && runs.back().epoch == first.epoch) continue;
    if (!runs.empty()) runs.back().last = first.number - 1;
    runs.push_back({first.epoch, first.number, last_.number});
  }
  return runs;
}

std::uint64_t CommitLog::bytes() const {
  const std::lock_guard lock{mutex_};
  std::uint64_t total = 0;
  for (const Segment& segment : segments_) total += segment.bytes;
  return total;
}

void CommitLog::append(LogPosition position, std::span<const std::string_view> record) {
  CHECK_INVARIANT(position.number == last_.number + 1 && position.epoch >= last_.epoch);
  const bool starts_segment =
      segments_.empty() || position.epoch != last_.epoch || segments_.back().bytes >= segment_size_;
  if (starts_segment) {
    // So only the last segment can be torn.
    sync();
    open_for_writing(folder_ / segment_name(position));
    has_unsynced_name_ = true;
  }
  std::size_t bytes = 0;
  for (const std::string_view piece : record) {
    write(piece);
    bytes += piece.size();
  }
  has_unsynced_entries_ = true;

  const std::lock_guard lock{mutex_};
  if (starts_segment) segments_.push_back({position});
  segments_.back().bytes += bytes;
  last_ = position;
}

void CommitLog::sync() {
  if (!has_unsynced_entries_) return;
  require(open_->Sync({}, nullptr), "sync the log in", folder_);
  if (has_unsynced_name_) sync_folder();
  has_unsynced_entries_ = false;
  note_synced(last_.number);
}

void CommitLog::cut_after(LogPosition last) {
  sync();
  if (last.number >= last_.number) return;
  note_synced(last.number);
  witness_.sync();
  while (!segments_.empty() && segments_.back().first.number > last.number) {
    remove_segment(segments_.back().first);
    const std::lock_guard lock{mutex_};
    segments_.pop_back();
  }
  take_up_last_segment(last.number);
  const std::lock_guard lock{mutex_};
  last_ = last;
}

void CommitLog::trim(EntryNumber flushed, std::uint64_t kept_bytes, bool spares_readers) {
  while (segments_.size() > 1 && bytes() - segments_.front().bytes >= kept_bytes) {
    std::unique_lock lock{mutex_};
    const EntryNumber first_kept = segments_[1].first.number;
    if (first_kept > flushed + 1 ||
        (spares_readers && !pins_.empty() && *pins_.begin() < first_kept)) {
      return;
    }
    const LogPosition oldest = segments_.front().first;
    segments_.pop_front();
    lock.unlock();
    remove_segment(oldest);
  }
}

CommitLog::Reader::Reader(const CommitLog& log, EntryNumber next) : log_(log), next_(next) {
  const std::lock_guard lock{log_.mutex_};
  pin_ = log_.pins_.insert(next);
}

CommitLog::Reader::~Reader() {
  const std::lock_guard lock{log_.mutex_};
  log_.pins_.erase(pin_);
}

bool CommitLog::Reader::read(amqp::Writer& out) {
  {
    const std::lock_guard lock{log_.mutex_};
    const auto after = std::ranges::upper_bound(
        log_.segments_, next_, {}, [](const Segment& one) { return one.first.number; });
    if (after == log_.segments_.begin()) return false;
    if (const LogPosition first = std::prev(after)->first; !file_ || first != segment_) {
      file_.emplace(log_.folder_, segment_ = first);
      log_.pins_.erase(std::exchange(pin_, log_.pins_.insert(next_)));
    }
  }
  while (file_->next() < next_ && file_->skip()) {
  }
  if (file_->next() != next_ || !file_->read(out)) {
    throw DamageError(fmt::format("entry {} in {} is damaged", next_, file_->path().string()));
  }
  ++next_;
  return true;
}

}  // namespace storage
