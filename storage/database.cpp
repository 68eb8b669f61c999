#include "storage/database.hpp"

#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/file_system.h>
#include <rocksdb/write_batch.h>

#include <algorithm>

#include "storage/records.hpp"
#include "storage/rocks/opening.hpp"
#include "storage/rocks/torn_manifest.hpp"
#include "storage/rocks/wal_padding.hpp"
#include "storage/witness.hpp"

namespace storage {
namespace {

namespace fs = std::filesystem;
using routing::mib;

std::unique_ptr<rocksdb::Env> environment_for(const Settings& settings, Witness* witness) {
  auto files = without_manifest_tears(with_padded_wal(file_system_of(settings)));
  return rocksdb::NewCompositeEnv(witness == nullptr ? files : witness->watching(files));
}

// Ours alone. After a failed write to the manifest RocksDB keeps its files too, since the manifest
// may name them after all; and until version 9 the default is to override that.
void undo_disabling_of_deletions(auto& db) {
  if constexpr (requires { db.EnableFileDeletions(false); }) {
    db.EnableFileDeletions(/*force=*/false).PermitUncheckedError();
  } else {
    db.EnableFileDeletions().PermitUncheckedError();
  }
}

rocksdb::Options options_in(rocksdb::Env& environment, routing::Space space,
                            const Settings& settings) {
  rocksdb::Options options = options_for(space, settings);
  options.env = &environment;
  return options;
}

}  // namespace

Batch::Batch() : writes_(std::make_unique<rocksdb::WriteBatch>()) {}
Batch::Batch(std::string_view encoded)
    : writes_(std::make_unique<rocksdb::WriteBatch>(std::string{encoded})) {}
Batch::~Batch() = default;

void Batch::put(std::string_view key, std::string_view value) {
  require(writes_->Put(key, value), "add to", "a batch");
}

void Batch::erase(std::string_view key) { require(writes_->Delete(key), "add to", "a batch"); }

void Batch::erase_range(std::string_view from, std::string_view to) {
  // RocksDB 7.8 corrupts its write buffer if a range starts at a key that has an insertion hint.
  // So one of chunks starts just after `from`, at a key that is too long for a hint.
  std::string start{from};
  if (has_insertion_hint(from)) {
    erase(from);
    start.append(longest_hinted_key, '\0');
  }
  require(writes_->DeleteRange(start, to), "add to", "a batch");
}

bool Batch::empty() const { return writes_->Count() == 0; }

std::size_t Batch::bytes() const { return writes_->GetDataSize(); }

std::string_view Batch::encoded() const { return writes_->Data(); }

void Batch::clear() {
  constexpr std::size_t kept_capacity = 8 * mib;
  if (writes_->GetDataSize() > kept_capacity) writes_ = std::make_unique<rocksdb::WriteBatch>();
  writes_->Clear();
}

Database::View::View(const Database& database)
    : database_(database), snapshot_(database.db_->GetSnapshot()) {}

Database::View::~View() { database_.db_->ReleaseSnapshot(snapshot_); }

void Database::View::get(std::string_view key,
                         const std::function<void(std::string_view)>& use) const {
  rocksdb::ReadOptions options;
  options.snapshot = snapshot_;
  rocksdb::PinnableSlice value;
  rocksdb::DB& db = *database_.db_;
  const rocksdb::Status status = db.Get(options, db.DefaultColumnFamily(), key, &value);
  if (status.IsNotFound()) return;
  require(status, "read", database_.path_);
  use(value.ToStringView());
}

void Database::View::get_each(std::span<const std::string> keys,
                              const std::function<void(std::size_t, std::string_view)>& use) const {
  rocksdb::ReadOptions options;
  options.snapshot = snapshot_;
  const std::vector<rocksdb::Slice> slices{keys.begin(), keys.end()};
  std::vector<rocksdb::PinnableSlice> values(keys.size());
  std::vector<rocksdb::Status> statuses(keys.size());
  rocksdb::DB& db = *database_.db_;
  db.MultiGet(options, db.DefaultColumnFamily(), keys.size(), slices.data(), values.data(),
              statuses.data());
  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (statuses[index].IsNotFound()) continue;
    require(statuses[index], "read", database_.path_);
    use(index, values[index].ToStringView());
  }
}

void Database::View::scan(
    std::string_view from, std::string_view to,
    const std::function<bool(std::string_view, std::string_view)>& visit) const {
  if (from >= to) return;
  // Without the bound, the end of a scan would walk the tombstones of whatever follows.
  const rocksdb::Slice bound{to};
  rocksdb::ReadOptions options;
  options.snapshot = snapshot_;
  options.iterate_upper_bound = &bound;
  const std::unique_ptr<rocksdb::Iterator> entry{database_.db_->NewIterator(options)};
  for (entry->Seek(from); entry->Valid(); entry->Next()) {
    if (!visit(entry->key().ToStringView(), entry->value().ToStringView())) break;
  }
  require(entry->status(), "read", database_.path_);
}

// rocksdb::Checkpoint also copies the log, which fails if the log's padding is trimmed meanwhile.
Database::Checkpoint::Checkpoint(Database& database)
    : database_(database), alone_(database.checkpoint_mutex_) {
  rocksdb::DB& db = *database.db_;
  require(db.DisableFileDeletions(), "keep the files of", database.path_);
  std::vector<std::string> names;
  const rocksdb::Status status = db.GetLiveFiles(names, &manifest_size_, /*flush_memtable=*/true);
  if (!status.ok()) undo_disabling_of_deletions(db);
  require(status, "flush", database.path_);
  database.reclaimer_.set_has_checkpoint(true);
  for (const std::string& name : names) {
    const fs::path file = database.path_ / fs::path{name}.filename();
    if (file.filename().string().starts_with("MANIFEST-")) {
      manifest_ = file;
    } else if (file.extension() == ".sst" || file.extension() == ".blob") {
      unchanging_files_.push_back(file);
    }
  }
}

Database::Checkpoint::~Checkpoint() {
  undo_disabling_of_deletions(*database_.db_);
  database_.reclaimer_.set_has_checkpoint(false);
}

Database::Database(routing::Space space, const fs::path& path, const Settings& settings,
                   Witness* witness)
    : path_(path),
      has_log_(space == routing::Space::durable),
      environment_(environment_for(settings, witness)),
      db_(open_database(options_in(*environment_, space, settings), path, witness, settings)),
      reclaimer_(*db_, path, settings) {}

Database::~Database() = default;

void Database::write(Batch& batch, bool sync) {
  if (detour_) return detour_(batch);
  rocksdb::WriteOptions options;
  options.disableWAL = !has_log_;
  options.sync = sync && has_log_;
  require(db_->Write(options, batch.writes_.get()), "write to", path_);
}

void Database::write_unlogged(Batch& batch) {
  rocksdb::WriteOptions options;
  options.disableWAL = true;
  require(db_->Write(options, batch.writes_.get()), "write to", path_);
}

void Database::flush() { require(db_->Flush({}), "flush", path_); }

std::optional<std::string> Database::flushed_value(std::string_view key) const {
  rocksdb::ReadOptions options;
  options.read_tier = rocksdb::kPersistedTier;
  std::string value;
  const rocksdb::Status status = db_->Get(options, key, &value);
  if (status.IsNotFound()) return std::nullopt;
  require(status, "read", path_);
  return value;
}

std::uint64_t read_number(const Database& database, std::string_view key) {
  std::uint64_t number = 0;
  Database::View{database}.get(key, [&](std::string_view value) { number = decode_number(value); });
  return number;
}

void Database::stop_background_work() { rocksdb::CancelAllBackgroundWork(db_.get(), false); }

}  // namespace storage
