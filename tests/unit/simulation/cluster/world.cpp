#include "tests/unit/simulation/cluster/world.hpp"

#include "tests/unit/expect.hpp"

namespace tests::simulation::replication {

using namespace std::chrono_literals;

World::World(Random& random, std::size_t size) : random_(random), commons_{{size}} {
  while (places_.size() < size) {
    places_.push_back(
        {std::make_unique<Site>(std::to_string(places_.size()), random.number(), commons_)});
  }
  add_steps();
}

void World::add_steps() {
  const auto on_any = [this](std::function<void(Site&)> action) {
    return [this, action = std::move(action)] { on(any_place(), action); };
  };
  steps_.add({100, 200}, on_any([this](Site& site) {
               site.begin_write(random_.bytes(random_.one_of<std::size_t>({10, 2000, 20'000})));
             }));
  steps_.add({200}, on_any(&Site::advance_write));
  steps_.add({200, 400}, on_any([this](Site& site) { site.ship(random_); }));
  steps_.add({100, 200}, on_any([this](Site& site) { site.follow(random_); }));
  steps_.add({40, 80}, [this] { read_etcd(any_place()); });
  steps_.add({40, 80}, [this] { coordinate(any_place()); });
  steps_.add({10, 60}, [this] { serve_request(); });
  steps_.add({5, 20}, [this] { work_in_order(); });
  steps_.add({5, 20}, [this] { commons_.now += 1ms * random_.below(random_.one_of({100, 3000})); });

  steps_.add({1, 6}, on_any(&Site::cut_link));
  steps_.add({2, 8}, [this] { end_lease(*any_place().site); });
  steps_.add({0, 4}, [this] { any_place().is_frozen = random_.percent(35); });
  steps_.add({0, 2}, [this] { wipe(any_place()); });
  steps_.add({0, 0, 1}, [this] { wipe_etcd(); });
  steps_.add({1, 4}, [this] {
    const auto fault = random_.one_of(
        {Fault::kill, Fault::power_cut, Fault::power_cut, Fault::failed_write, Fault::failed_sync});
    any_place().site->machine.plan(fault, random_.percent(80) ? Phase::commit : Phase::flush,
                                   random_.below(12));
  });
  steps_.add({0, 1, 2}, [this] {
    const std::size_t share = random_.one_of({30, 100});
    for (Place& place : places_) {
      if (!random_.percent(share)) continue;
      place.site->machine.strike_now(Fault::power_cut);
      crash(place);
    }
  });
}

void World::on(Place& place, const std::function<void(Site&)>& action) {
  Site& site = *place.site;
  if (place.is_frozen || (!site.is_running() && random_.percent(90))) return;
  try {
    site.machine.run(Phase::commit, [&] { site.is_running() ? action(site) : site.start(); });
  } catch (const storage::DamageError& damage) {
    expect(false, "{}: {}", site.member().name, damage.what());
  } catch (const storage::StorageError&) {
    if (!site.machine.is_struck()) throw;
  }
  if (site.machine.is_struck()) crash(place);
}

void World::crash(Place& place) {
  place.site->stop();
  place.site->machine.boot();
  place.view = {};
  if (random_.percent(50)) end_lease(*place.site);
}

void World::read_etcd(Place& place) {
  on(place, [&](Site& site) {
    std::vector<Presence>& present = commons_.etcd.present;
    if (leases_.insert(site.lease()).second) {
      const auto& charter = commons_.etcd.charter;
      // A restart ends the lease from before it.
      if (charter && charter->leader == site.member().id) commons_.etcd.leader_lease = 0;
    }
    std::erase_if(present,
                  [&](const Presence& one) { return one.member.name == site.member().name; });
    present.push_back(site.presence());
    place.view = commons_.etcd;
  });
}

void World::coordinate(Place& place) {
  if (place.view.present.empty()) return;
  std::vector<Site*> sites;
  for (const Place& other : places_) {
    sites.insert(random_.percent(50) ? sites.begin() : sites.end(), other.site.get());
  }
  on(place, [&](Site& site) { site.coordinate(std::exchange(place.view, {}), sites); });
}

void World::serve_request() {
  if (commons_.requests.empty()) return;
  const auto chosen = random_.place_in(commons_.requests);
  const Request request = std::move(*chosen);
  commons_.requests.erase(chosen);
  View& etcd = commons_.etcd;
  if (request.revision != etcd.revision) return;
  if (request.lease != 0) {
    if (etcd.leader_lease != 0 || !leases_.contains(request.lease)) return;
    etcd.leader_lease = request.lease;
  }
  etcd.charter = request.charter;
  etcd.revision = ++commons_.last_id;
}

void World::end_lease(const Site& site) {
  leases_.erase(site.lease());
  std::erase_if(commons_.etcd.present,
                [&](const Presence& one) { return one.member.id == site.member().id; });
  if (commons_.etcd.leader_lease == site.lease()) commons_.etcd.leader_lease = 0;
}

bool World::is_whole() const {
  const auto& charter = commons_.etcd.charter;
  return charter && std::ranges::all_of(places_, [&](const Place& place) {
           return charter->in_sync.contains(place.site->member().id);
         });
}

// Only while there are copies enough.
void World::wipe(Place& place) {
  if (!is_whole() || !commons_.requests.empty()) return;
  place.site->stop();
  end_lease(*place.site);
  place = {std::make_unique<Site>(place.site->member().name, random_.number(), commons_)};
  ++commons_.counts["wipes"];
}

void World::wipe_etcd() {
  if (!is_whole()) return;
  commons_.etcd = {};
  commons_.requests.clear();
  leases_.clear();
  ++commons_.counts["losses of etcd"];
}

// By chance alone, few leaders would get far.
void World::work_in_order() {
  for (Place& place : places_) {
    read_etcd(place);
    coordinate(place);
    for (std::size_t links = 1; links < places_.size(); ++links) {
      on(place, [this](Site& site) { site.ship(random_); });
    }
    on(place, [this](Site& site) { site.follow(random_); });
    on(place, &Site::advance_write);
  }
  while (!commons_.requests.empty()) serve_request();
}

void World::heal() {
  for (Place& place : places_) {
    place.is_frozen = false;
    place.site->machine.drop_plan();
    end_lease(*place.site);
  }
  commons_.etcd.leader_lease = 0;
  const std::size_t before = commons_.confirmed.size();
  const auto is_healed = [&] {
    if (!is_whole() || commons_.confirmed.size() == before) return false;
    return std::ranges::all_of(places_, [&](const Place& place) {
      return place.site->is_running() && place.site->contents() == places_.front().site->contents();
    });
  };
  for (int round = 0; !is_healed(); ++round) {
    expect(round < 1000, "the cluster never heals");
    commons_.now += 50ms;
    work_in_order();
    for (Place& place : places_) {
      on(place, [&](Site& site) {
        if (commons_.confirmed.size() == before) site.begin_write("last");
        // As a leader does that has lost only its lease, or that has been deposed.
        if (site.leads() && commons_.etcd.charter &&
            commons_.etcd.charter->leader == site.member().id) {
          commons_.etcd.leader_lease = site.lease();
        } else if (round % 50 == 49) {
          end_lease(site);
        }
      });
    }
  }
}

void World::run(int step_count) {
  for (int step = 0; step < step_count; ++step) {
    try {
      steps_.take_any();
    } catch (const std::exception& failure) {
      expect(false, "step {}: {}", step, failure.what());
    }
  }
  heal();
  const auto stored = places_.front().site->contents();
  for (const auto& [number, value] : commons_.confirmed) {
    expect(stored.contains(number) && stored.at(number) == value, "entry {} is lost", number);
  }
}

}  // namespace tests::simulation::replication
