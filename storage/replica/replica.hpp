#pragma once

#include <atomic>

#include "storage/database.hpp"
#include "storage/replica/commit_log.hpp"
#include "storage/replica/identity.hpp"
#include "storage/vault.hpp"

namespace storage {

// A cluster member's data directory: a log of batches, and a store with those that are committed.
// Every failure throws StorageError, after which it must be opened again.
//
// One thread at a time may change it. Any may call the const methods and reclaim_space(), though
// none but the last during an install().
class Replica {
 public:
  // `new_member` becomes its id if it has none.
  Replica(Settings settings, std::string new_member);
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica();

  Identity identity() const;
  // It is on disk when this returns.
  void set_identity(const Identity& identity);
  Vault& vault() { return vault_; }
  bool has_data() const;
  const CommitLog& log() const { return *log_; }
  LogPosition applied() const;
  // The log's, with the last applied entry if that is older.
  History history() const;

  // For a first leader. What its store holds is in no log, so others must start from a checkpoint.
  void found(Epoch epoch);
  // These two append without a sync. The second is false if the record does not follow the log.
  LogPosition append(Epoch epoch, const Batch& batch);
  bool append(std::string_view record, Epoch latest);
  void sync() { log_->sync(); }
  // Requires: nothing after `last` has been applied.
  void cut_after(EntryNumber last);

  // Each requires: the entries are committed and synced.
  void apply(LogPosition position, Batch& batch);
  void apply_through(EntryNumber committed);

  // Takes a checkpoint in the place of all that it has. Requires: its files are synced.
  void install(const std::filesystem::path& checkpoint);
  // Applies all of its log, and leaves a single node's directory.
  void detach();
  // Spares the next start the replay of the log.
  void flush() { vault_.database().flush(); }
  void reclaim_space();
  // Makes reclaim_space() return soon. Nothing may follow.
  void stop_background_work() {
    if (vault_.is_open()) vault_.database().stop_background_work();
  }

 private:
  void open();
  void trim_log();

  Vault vault_;
  std::unique_ptr<CommitLog> log_;
  std::optional<CommitLog::Reader> to_apply_;
  std::uint64_t applied_since_trim_ = 0;
  std::mutex reclaiming_;

  mutable std::mutex mutex_;
  Identity identity_;
  bool identity_is_stored_ = false;
  LogPosition applied_;
};

}  // namespace storage
