#pragma once

#include <memory>

namespace rocksdb {
class FileSystem;
}

namespace tests::simulation {

class Machine;

// The real file system, but `machine` learns of each change to the store and may fail it. Syncs are
// noted rather than done. The spill space is left alone, since every start deletes it.
std::shared_ptr<rocksdb::FileSystem> make_faulty_file_system(Machine& machine);

}  // namespace tests::simulation
