// Preloaded ahead of libfaketime, which would shift an absolute time even on the monotonic clock.
// Asio sets such a time when a timer is already due, and that timer would then never ring.

#include <sys/syscall.h>
#include <unistd.h>

extern "C" int timerfd_settime(int timer, int flags, const void* value, void* old_value) {
  return static_cast<int>(syscall(SYS_timerfd_settime, timer, flags, value, old_value));
}
