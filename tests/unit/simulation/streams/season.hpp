#pragma once

#include "tests/unit/simulation/streams/audience.hpp"
#include "tests/unit/simulation/testbed.hpp"
#include "tests/unit/steps.hpp"

namespace tests::simulation::streams {

// One seed's run: random publishes, readers, policies, time and faults on one stream.
class Season {
 public:
  Season(Random& random, Hazards hazards, Counts& counts, Mishaps& mishaps);

  void run(int step_count);

 private:
  void add_steps();
  void declare();
  void open_publisher();
  void publish_some();
  void receive(const Event& event);
  void change_policy();
  void reset_cursor();

  void rest();
  std::vector<routing::FoundMessage> browse(const std::string& name);
  void audit();
  void strike();
  void recover();
  void finish();

  Random& random_;
  Hazards hazards_;
  Counts& counts_;
  bool compacts_ = random_.percent(50);
  std::size_t key_count_ = random_.one_of<std::size_t>({2, 20, 400});
  Duration tombstone_ttl_ = std::chrono::seconds{random_.one_of({0, 0, 10})};
  Testbed testbed_;
  Rig& rig_ = testbed_.rig();
  Chronicle chronicle_{rig_, tombstone_ttl_};
  Audience audience_{random_, rig_, chronicle_, counts_};
  routing::ConnectionId publisher_{};
  Offset first_published_ = 0;  // On that connection.
  std::uint64_t serial_ = 0;
  Steps steps_{random_};
};

}  // namespace tests::simulation::streams
