#include "storage/replica/replica.hpp"

#include <rocksdb/file_system.h>

#include "storage/keys.hpp"
#include "storage/rocks/opening.hpp"

namespace storage {
namespace {

LogPosition decode_position(std::string_view value) {
  amqp::Reader in{value};
  const LogPosition position{in.u64(), in.u64()};
  require_complete(in, "position in the cluster's log");
  return position;
}

}  // namespace

Replica::Replica(Settings settings, std::string new_member) : vault_(std::move(settings)) {
  const auto stored = Identity::read(vault_.directory.identity());
  identity_is_stored_ = stored.has_value();
  identity_ = stored.value_or(Identity{std::move(new_member)});
  remove_tree(vault_.directory.checkpoints());
  open();
}

Replica::~Replica() = default;

void Replica::open() {
  const DataDirectory& directory = vault_.directory;
  // An install is decided once this folder is there, and is taken up again after a crash.
  if (std::error_code ignored; std::filesystem::exists(directory.received(), ignored)) {
    remove_tree(directory.witness());
    remove_tree(directory.durable());
    sync_directory(directory.root());
    require(file_system_of(vault_.settings)
                ->RenameFile(directory.received(), directory.durable(), {}, nullptr),
            "rename", directory.received());
    sync_directory(directory.root());
  }
  vault_.open();
  LogPosition applied;
  Database::View{vault_.database()}.get(
      Key{Tag::applied}, [&](std::string_view value) { applied = decode_position(value); });
  log_ = std::make_unique<CommitLog>(directory.durable(), vault_.settings, applied);
  const std::lock_guard lock{mutex_};
  applied_ = applied;
}

Identity Replica::identity() const {
  const std::lock_guard lock{mutex_};
  return identity_;
}

void Replica::set_identity(const Identity& identity) {
  if (identity_is_stored_ && identity == identity_) return;
  identity.write(vault_.directory.identity());
  identity_is_stored_ = true;
  const std::lock_guard lock{mutex_};
  identity_ = identity;
}

bool Replica::has_data() const {
  bool has_any = false;
  Database::View{vault_.database()}.scan("", "\xFF", [&](std::string_view, std::string_view) {
    has_any = true;
    return false;
  });
  return has_any;
}

LogPosition Replica::applied() const {
  const std::lock_guard lock{mutex_};
  return applied_;
}

History Replica::history() const {
  History runs = log_->history();
  if (const LogPosition last = applied(); runs.empty() || last.number < runs.front().first) {
    runs.insert(runs.begin(), {last.epoch, last.number, last.number});
  }
  return runs;
}

void Replica::found(Epoch epoch) {
  if (log_->last().number > 0) return;
  Batch nothing;
  apply({epoch, 1}, nothing);
  flush();
  log_ = std::make_unique<CommitLog>(vault_.directory.durable(), vault_.settings, applied());
}

LogPosition Replica::append(Epoch epoch, const Batch& batch) {
  const LogPosition position{epoch, log_->last().number + 1};
  const Reclaimer::Garbage garbage = vault_.database().reclaimer().take_noted_garbage();
  const std::string hints = amqp::Writer{}.u64(garbage.bytes).u64(garbage.table_bytes).str();
  const std::string head =
      CommitEntry::header_for(position, std::array{std::string_view{hints}, batch.encoded()}) +
      hints;
  log_->append(position, std::array{std::string_view{head}, batch.encoded()});
  return position;
}

bool Replica::append(std::string_view record, Epoch latest) {
  const auto parsed = CommitEntry::parse(record);
  const LogPosition last = log_->last();
  if (!parsed || parsed->position.number != last.number + 1 ||
      parsed->position.epoch < last.epoch || parsed->position.epoch > latest) {
    return false;
  }
  log_->append(parsed->position, {&record, 1});
  return true;
}

void Replica::cut_after(EntryNumber last) {
  CHECK_INVARIANT(last >= applied().number);
  to_apply_.reset();
  for (const EpochRun& run : history()) {
    if (run.first <= last && last <= run.last) return log_->cut_after({run.epoch, last});
  }
}

void Replica::apply(LogPosition position, Batch& batch) {
  batch.put(Key{Tag::applied}, amqp::Writer{}.u64(position.epoch).u64(position.number).view());
  vault_.database().write_unlogged(batch);
  {
    const std::lock_guard lock{mutex_};
    applied_ = position;
  }
  if (to_apply_ && to_apply_->next() != position.number + 1) to_apply_.reset();
  applied_since_trim_ += batch.bytes();
  if (applied_since_trim_ >= vault_.settings.memory / 24) trim_log();
}

void Replica::apply_through(EntryNumber committed) {
  Reclaimer& reclaimer = vault_.database().reclaimer();
  for (amqp::Writer bytes; applied().number < committed; bytes.clear()) {
    if (!to_apply_) to_apply_.emplace(*log_, applied().number + 1);
    const bool is_there = to_apply_->read(bytes);
    CHECK_INVARIANT(is_there);
    const CommitEntry entry = CommitEntry::of(bytes.view());
    amqp::Reader in{entry.payload};
    reclaimer.note_garbage(in.u64());
    reclaimer.note_erased_table_bytes(in.u64());
    reclaimer.take_noted_garbage();
    Batch batch{in.rest()};
    apply(entry.position, batch);
  }
}

// What is kept lets a follower that was away for a short while do without a checkpoint.
void Replica::trim_log() {
  applied_since_trim_ = 0;
  const auto flushed = vault_.database().flushed_value(Key{Tag::applied});
  if (!flushed) return;
  const std::uint64_t free = free_space_at(vault_.directory.root());
  const std::uint64_t kept = std::min<std::uint64_t>(vault_.settings.log_kept, free / 16);
  log_->trim(decode_position(*flushed).number, kept, /*spares_readers=*/log_->bytes() < free);
}

void Replica::install(const std::filesystem::path& checkpoint) {
  stop_background_work();
  const std::lock_guard alone{reclaiming_};
  to_apply_.reset();
  log_.reset();
  vault_.close();
  rename_durably(checkpoint, vault_.directory.received());
  open();
}

void Replica::detach() {
  apply_through(log_->last().number);
  flush();
  to_apply_.reset();
  CommitLog::remove_files(vault_.directory.durable());
  remove_tree(vault_.directory.identity());
  sync_directory(vault_.directory.root());
}

void Replica::reclaim_space() {
  const std::lock_guard alone{reclaiming_};
  if (!vault_.is_open()) return;
  const Settings& settings = vault_.settings;
  const bool disk_is_low = free_space_at(vault_.directory.root()) <
                           std::max(settings.disk_free_limit, 4 * settings.ballast);
  vault_.database().reclaimer().reclaim_space(disk_is_low);
}

}  // namespace storage
