#pragma once

#include "tests/unit/simulation/cluster/site.hpp"
#include "tests/unit/steps.hpp"

namespace tests::simulation::replication {

// One seed's cluster. Messages and requests to etcd are delayed at will, leases end at any time,
// and machines lose power, so nothing that passes here can rest on a clock.
class World {
 public:
  World(Random& random, std::size_t size);

  void run(int step_count);
  const Commons& commons() const { return commons_; }

 private:
  struct Place {
    std::unique_ptr<Site> site;
    View view;  // As it has last read it.
    bool is_frozen = false;
  };

  void add_steps();
  Place& any_place() { return *random_.place_in(places_); }
  void on(Place& place, const std::function<void(Site&)>& action);
  void crash(Place& place);
  void read_etcd(Place& place);
  void coordinate(Place& place);
  void serve_request();
  void end_lease(const Site& site);
  void wipe(Place& place);
  void wipe_etcd();
  void work_in_order();
  bool is_whole() const;
  void heal();

  Random& random_;
  Commons commons_;
  std::vector<Place> places_;
  std::set<std::int64_t> leases_;
  Steps steps_{random_};
};

}  // namespace tests::simulation::replication
