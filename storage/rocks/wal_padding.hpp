#pragma once

#include <memory>

namespace rocksdb {
class FileSystem;
}

// Syncing a file that has grown must write its new size too, which is a second write or a journal
// commit. So while commits are small, the write-ahead log is padded with zeros ahead of its end,
// and a sync writes data alone. RocksDB's reader takes zeros for unused space.
namespace storage {

std::shared_ptr<rocksdb::FileSystem> with_padded_wal(
    const std::shared_ptr<rocksdb::FileSystem>& inner);

}  // namespace storage
