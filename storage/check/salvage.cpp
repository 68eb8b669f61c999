#include "storage/check/salvage.hpp"

#include "storage/keys.hpp"
#include "storage/layout.hpp"
#include "storage/records.hpp"
#include "storage/rocks/wal_file.hpp"

namespace storage::check {
namespace {

namespace fs = std::filesystem;

void report_damaged(const SuspectFile& file, Report& report) {
  report.add("{} is {}", file.path().string(), file.exists() ? "damaged or cut short" : "missing");
}

// Any copy of such a key's value is right: a stream's index says what compaction has removed from
// an older one. Of another key, it might be out of date.
bool is_written_once(std::string_view key) {
  const std::size_t chunk_key_size = Key{Tag::chunk, {}, routing::ChunkKey{}}.view().size();
  return key.starts_with(Key{Tag::body}) ||
         (key.starts_with(Key{Tag::chunk}) && key.size() == chunk_key_size);
}

}  // namespace

struct Salvage::Replay {
  std::optional<std::uint64_t> commit_before_flaw;
  std::uint64_t commit = 0;
  Report flaws;
};

Salvage::Salvage(const fs::path& data_directory, Report& report)
    : store_(data_directory / layout::store) {
  const fs::path witness = data_directory / layout::witness;
  const auto synced = Witness::read(witness);
  if (!synced) report.add("{} is damaged", witness.string());

  const FileList files = list_files(store_, synced.value_or(Witness::Testimony{}), report);
  read_tables(files, report);
  read_blobs(files, report);
  read_logs(files, synced ? synced->commit : 0, report);
}

fs::path Salvage::path_of(std::uint64_t number, std::string_view extension) const {
  return store_ / fmt::format("{:06}.{}", number, extension);
}

void Salvage::read_tables(const FileList& files, Report& report) {
  for (const std::uint64_t number : files.tables) {
    const TableFile& table = tables_.emplace_back(path_of(number, "sst"));
    for (const KeyRange& range : table.erased_ranges()) erase_range(range);
    if (table.is_sound()) continue;
    report_damaged(table.file(), report);
    report.has_lost_keys = true;
  }
}

void Salvage::read_blobs(const FileList& files, Report& report) {
  const auto is_in_gap = [&](std::string_view key) {
    return std::ranges::any_of(tables_, [&](const TableFile& table) {
      return std::ranges::any_of(
          table.gaps(), [&](const KeyRange& gap) { return gap.from <= key && key < gap.to; });
    });
  };
  const auto keep_if_stray = [&](std::string_view key, BlobPlace place) {
    if (!is_written_once(key) || !is_in_gap(key)) return;
    const KeyVersion* const known = newest_from(key);
    if (known == nullptr || known->key != key) strays_[std::string{key}] = place;
  };
  for (const std::uint64_t number : files.blobs) {
    const SuspectFile file{path_of(number, "blob")};
    if (!scan_blobs(file, number, keep_if_stray)) report_damaged(file, report);
  }
}

void Salvage::read_logs(const FileList& files, std::uint64_t synced_commit, Report& report) {
  const auto erased_in_tables = erased_ranges_;
  const Replay all = replay(files, /*stops_at_flaw=*/false);
  // The witness may say too little. But a commit is written only once the one before is synced.
  synced_commit = std::max(synced_commit, std::max(all.commit, std::uint64_t{1}) - 1);
  if (all.commit_before_flaw.value_or(all.commit) >= synced_commit) {
    if (!all.commit_before_flaw) return;
    // A crash tore it, and the broker would drop what follows the tear.
    logged_.clear();
    erased_ranges_ = erased_in_tables;
    replay(files, /*stops_at_flaw=*/true);
    return;
  }
  report.has_lost_keys = true;
  for (const std::string& flaw : all.flaws.findings) report.findings.push_back(flaw);
  if (all.commit < synced_commit) {
    report.add("{} can be read as far as commit {}, though commit {} was synced", store_.string(),
               all.commit, synced_commit);
  }
}

Salvage::Replay Salvage::replay(const FileList& files, bool stops_at_flaw) {
  const Key commit_key{Tag::commit_number};
  Replay result{.commit = last_commit()};
  // A damaged table may have held a later commit than those that were read.
  bool expects_next_commit = std::ranges::all_of(tables_, &TableFile::is_sound);
  const auto note_flaw = [&] {
    result.commit_before_flaw = result.commit_before_flaw.value_or(result.commit);
    expects_next_commit = false;
  };
  const auto note_commit = [&](std::uint64_t commit) {
    if (expects_next_commit && commit > result.commit + 1) {
      result.flaws.add("the write-ahead log in {} lacks the commits {} to {}", store_.string(),
                       result.commit + 1, commit - 1);
      note_flaw();
    }
    result.commit = commit;
    expects_next_commit = true;
  };

  for (const std::uint64_t number : files.logs) {
    if (stops_at_flaw && result.commit_before_flaw) break;
    const SuspectFile file{path_of(number, "log")};
    read_wal(file, [&](const WalRecord& record) {
      if (record.flaw) {
        result.flaws.add("{} is damaged or cut short in the write at byte {}", file.path().string(),
                         record.offset);
        note_flaw();
        if (stops_at_flaw) return false;
      }
      for (KeyVersion& entry : entries_of(record)) {
        if (entry.key == commit_key.view()) note_commit(amqp::Reader{entry.value}.u64());
        if (entry.kind == KeyVersion::Kind::erased_range) {
          erase_range({entry.key, entry.value});
        } else {
          KeyVersion& newest = logged_[entry.key];
          newest = std::move(entry);
        }
      }
      return true;
    });
  }
  return result;
}

std::uint64_t Salvage::last_commit() { return number_at(Key{Tag::commit_number}).value_or(0); }

// Its age does not matter: no key in a swept range is ever written again.
void Salvage::erase_range(KeyRange range) {
  auto next = erased_ranges_.upper_bound(range.from);
  if (next != erased_ranges_.begin() && std::prev(next)->second >= range.from) --next;
  for (; next != erased_ranges_.end() && next->first <= range.to;
       next = erased_ranges_.erase(next)) {
    range = {std::min(range.from, next->first), std::max(range.to, next->second)};
  }
  erased_ranges_.emplace(std::move(range.from), std::move(range.to));
}

bool Salvage::is_erased(const KeyVersion& entry) const {
  const auto after = erased_ranges_.upper_bound(entry.key);
  return entry.kind == KeyVersion::Kind::erased ||
         (after != erased_ranges_.begin() && entry.key < std::prev(after)->second);
}

const KeyVersion* Salvage::newest_from(std::string_view key) {
  const KeyVersion* best = nullptr;
  for (TableFile& table : tables_) {
    const KeyVersion* const entry = table.first_from(key);
    if (entry == nullptr) continue;
    if (best == nullptr || entry->key < best->key ||
        (entry->key == best->key && entry->sequence >= best->sequence)) {
      best = entry;
    }
  }
  const auto logged = logged_.lower_bound(key);
  const bool is_logged = logged != logged_.end() && (best == nullptr || logged->first <= best->key);
  return is_logged ? &logged->second : best;
}

std::optional<std::string> Salvage::first_key(std::string from, std::string_view to) {
  for (;;) {
    const KeyVersion* entry = newest_from(from);
    KeyVersion stray;
    if (const auto found = strays_.lower_bound(from);
        found != strays_.end() && (entry == nullptr || found->first < entry->key)) {
      stray.key = found->first;
      entry = &stray;
    }
    if (entry == nullptr || entry->key >= to) return std::nullopt;
    if (!is_erased(*entry)) return entry->key;
    from = entry->key + '\0';
  }
}

void Salvage::for_each_key(std::string_view prefix,
                           const std::function<void(const std::string&)>& visit) {
  const std::string to = prefix.empty() ? std::string{past_all_keys} : past(prefix);
  for (auto key = first_key(std::string{prefix}, to); key; key = first_key(*key + '\0', to)) {
    visit(*key);
  }
}

bool Salvage::contains(std::string_view key) {
  return first_key(std::string{key}, std::string{key} + '\0').has_value();
}

std::string Salvage::value_of(std::string_view key) {
  if (!contains(key)) throw DamageError("it is missing");
  const KeyVersion* const entry = newest_from(key);
  const bool is_stray = entry == nullptr || entry->key != key;
  if (!is_stray && entry->kind == KeyVersion::Kind::value) return entry->value;

  const BlobPlace place = is_stray ? strays_.find(key)->second : BlobPlace::decode(entry->value);
  if (const fs::path path = path_of(place.file, "blob");
      !open_blobs_ || open_blobs_->path() != path) {
    open_blobs_.emplace(path);
  }
  auto value = read_blob(*open_blobs_, key, place);
  if (!value) throw DamageError("it cannot be read");
  return std::move(*value);
}

std::optional<std::uint64_t> Salvage::number_at(std::string_view key) {
  try {
    return decode_number(value_of(key));
  } catch (const DamageError&) {
    return std::nullopt;
  }
}

}  // namespace storage::check
