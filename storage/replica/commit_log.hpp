#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <set>

#include "storage/replica/log_segment.hpp"

namespace rocksdb {
class FSWritableFile;
}

namespace storage {

// The batches that a replica has, whether or not they are committed. Unlike RocksDB it can take
// back its end. Every failure throws StorageError, after which it must be opened again.
//
// One thread may change it. Any may ask about it, or use a Reader.
class CommitLog {
 public:
  // Keeps the entries from its place on from being trimmed. It must not outlast a cut.
  class Reader {
   public:
    Reader(const CommitLog& log, EntryNumber next);
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader();

    EntryNumber next() const { return next_; }
    // Appends the next record. False if it has been trimmed all the same. Requires: there is one.
    bool read(amqp::Writer& out);

   private:
    const CommitLog& log_;
    EntryNumber next_;
    std::multiset<EntryNumber>::iterator pin_;
    LogPosition segment_;
    std::optional<SegmentReader> file_;
  };

  // `applied` is the last entry that the store has. Throws DamageError if any that was synced since
  // is missing.
  CommitLog(std::filesystem::path folder, const Settings& settings, LogPosition applied);
  CommitLog(const CommitLog&) = delete;
  CommitLog& operator=(const CommitLog&) = delete;
  ~CommitLog();

  // As the log of a store that has been closed. Throws DamageError.
  static void verify(const std::filesystem::path& folder);
  static void remove_files(const std::filesystem::path& folder);

  // Above last() if it has no entry.
  EntryNumber first() const;
  LogPosition last() const;
  History history() const;
  std::uint64_t bytes() const;

  // `record` is whole only in all its pieces. Requires: its position follows last().
  void append(LogPosition position, std::span<const std::string_view> record);
  void sync();
  // Requires: `last` is not below what the store has.
  void cut_after(LogPosition last);
  // Drops old segments up to `flushed`, while more than `kept_bytes` are left.
  void trim(EntryNumber flushed, std::uint64_t kept_bytes, bool spares_readers);

 private:
  struct Segment {
    LogPosition first;
    std::uint64_t bytes = 0;
  };

  void take_up_last_segment(EntryNumber through);
  void open_for_writing(const std::filesystem::path& path);
  void write(std::string_view bytes);
  void remove_segment(LogPosition first);
  void sync_folder();
  void note_synced(EntryNumber number) const;

  std::filesystem::path folder_;
  std::shared_ptr<rocksdb::FileSystem> files_;
  std::uint64_t segment_size_;
  // How far the log has been synced. As with Witness, it may say too little, but never too much.
  PlainFile witness_;
  std::unique_ptr<rocksdb::FSWritableFile> open_;  // The last segment.
  bool has_unsynced_entries_ = false;
  bool has_unsynced_name_ = false;

  mutable std::mutex mutex_;
  std::deque<Segment> segments_;
  LogPosition last_;
  mutable std::multiset<EntryNumber> pins_;
};

}  // namespace storage
