#include "tests/unit/simulation/page_cache.hpp"

#include <algorithm>

namespace tests::simulation {
namespace {

constexpr std::size_t sector_size = 512;
constexpr std::size_t page_size = 4096;

}  // namespace

void CachedFile::write(std::size_t offset, std::string_view bytes) {
  if (offset > cached_.size()) cached_.resize(offset);
  cached_.replace(offset, bytes.size(), bytes);
  for (std::size_t page = offset / page_size; page * page_size < offset + bytes.size(); ++page) {
    dirty_pages_.insert(dirty_pages_.end(), page);
  }
}

void CachedFile::store(std::size_t from, std::size_t size) {
  if (const std::size_t end = std::min(cached_.size(), durable_.size()); from < end) {
    cached_.copy(&durable_[from], std::min(size, end - from), from);
  }
}

void CachedFile::sync() {
  durable_.resize(cached_.size());
  for (const std::size_t page : dirty_pages_) store(page * page_size, page_size);
  dirty_pages_.clear();
}

void CachedFile::fail_to_sync(Random& random) {
  const std::size_t lost_percent = random.one_of({0, 50, 100, 100});
  std::erase_if(dirty_pages_, [&](std::size_t /*page*/) { return random.percent(lost_percent); });
  if (random.percent(50)) sync();
}

bool CachedFile::lose_power(Random& random) {
  // The new size and each sector reach the disk on their own.
  const std::size_t synced_size = durable_.size();
  const std::size_t grown = cached_.size() - std::min(cached_.size(), synced_size);
  durable_.resize(random.one_of(
      {synced_size, cached_.size(), cached_.size(), synced_size + random.below(grown + 1)}));
  if (random.percent(15)) {
    // Blocks that were given to the file and never written hold what they held before.
    const std::string stale = random.bytes(page_size);
    for (std::size_t at = (synced_size + page_size - 1) / page_size * page_size;
         at < durable_.size(); at += page_size) {
      stale.copy(&durable_[at], durable_.size() - at);
    }
  }

  const std::size_t unit = random.one_of({sector_size, page_size});
  const std::size_t saved_percent = random.one_of({0, 50, 50, 95, 100, 100});
  std::size_t units_left = dirty_pages_.size() * page_size / unit;
  if (random.percent(30)) units_left = random.below(units_left + 1);
  for (const std::size_t page : dirty_pages_) {
    for (std::size_t at = 0; at < page_size && units_left > 0; at += unit, --units_left) {
      if (random.percent(saved_percent)) store(page * page_size + at, unit);
    }
  }
  dirty_pages_.clear();
  if (cached_ == durable_) return false;
  cached_ = durable_;
  return true;
}

void CachedDirectory::Change::apply_to(Entries& entries) const {
  entries.erase(removed);
  if (!added.empty()) entries[added] = file;
}

void CachedDirectory::make(Change change) {
  change.apply_to(cached_);
  unsynced_.push_back(std::move(change));
}

FileRef CachedDirectory::create(const std::string& name) {
  make({"", name, std::make_shared<CachedFile>()});
  return cached_.at(name);
}

void CachedDirectory::rename(const std::string& from, const std::string& to) {
  make({from, to, cached_.at(from)});
}

void CachedDirectory::remove(const std::string& name) { make({name, "", nullptr}); }

void CachedDirectory::note_sync_of(const FileRef& file) {
  for (Change& change : unsynced_) {
    if (change.file == file && change.removed.empty()) change.is_synced_with_file = true;
  }
}

void CachedDirectory::sync() {
  durable_ = cached_;
  unsynced_.clear();
}

void CachedDirectory::lose_power(Random& random) {
  if (random.percent(50)) {
    unsynced_.resize(random.below(unsynced_.size() + 1));
  } else {
    std::erase_if(unsynced_, [&](const Change& change) {
      return !change.is_synced_with_file && random.percent(50);
    });
  }
  cached_ = durable_;
  for (const Change& change : unsynced_) change.apply_to(cached_);
  sync();
}

}  // namespace tests::simulation
