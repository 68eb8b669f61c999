// Preloaded, it holds every sync for as long as the file that STALLED_WHILE names is there.

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

namespace {

int after_stall(long call, int descriptor) {
  static const char* const sign = std::getenv("STALLED_WHILE");
  while (sign != nullptr && access(sign, F_OK) == 0) usleep(10'000);
  return static_cast<int>(syscall(call, descriptor));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.
extern "C" int fsync(int descriptor) { return after_stall(SYS_fsync, descriptor); }
extern "C" int fdatasync(int descriptor) { return after_stall(SYS_fdatasync, descriptor); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
