#include "tests/unit/simulation/history.hpp"

#include <algorithm>

#include "tests/unit/expect.hpp"

namespace tests::simulation {
namespace {

Definitions definitions_in(const routing::Recovered& recovered) {
  Definitions all;
  for (const auto& exchange : recovered.exchanges) all.insert(describe(exchange));
  for (const auto& queue : recovered.queues) all.insert(describe(queue));
  for (const auto& binding : recovered.bindings) all.insert(describe(binding));
  return all;
}

// Looks for a copy, or for all that it became in the consequences of `command`. Adds what it finds
// to `present`, and returns a copy that is lost, if any.
const Copy* trace(Copy& copy, const Found& found, Moment command, std::vector<Copy*>& present) {
  const bool has_moved = copy.ended == command + 1;
  const bool must_have_moved = has_moved && copy.has_seen_heir;
  if (copy.stored && !must_have_moved && found.messages.contains({copy.queue, copy.identity})) {
    present.push_back(&copy);
    return nullptr;
  }
  if (!has_moved) return copy.stored ? &copy : nullptr;

  const std::size_t count_before = present.size();
  for (Copy* const heir : copy.heirs) {
    const Copy* const lost = trace(*heir, found, command, present);
    if (lost == nullptr) continue;
    if (copy.stored || must_have_moved) return lost;
    present.resize(count_before);
    break;
  }
  return nullptr;
}

// The stage in which the store may hold a copy after that command; the end of them if it may not.
std::vector<Stage>::const_iterator stage_of(const Copy& copy, const Found::Message& stored,
                                            Moment command) {
  for (auto stage = copy.stages.begin(); stage != copy.stages.end(); ++stage) {
    const auto next = stage + 1;
    const bool has_next = next != copy.stages.end();
    // A doom stands for the move that it will lead to.
    const bool has_ended =
        stored.doom == routing::DeathReason::retry
            ? has_next && next + 1 != copy.stages.end() && (next + 1)->since <= command
            : has_next && next->since <= command;
    const bool is_waiting = routing::shelf_of(stage->lane) == routing::Shelf::waiting;
    if (stage->lane == stored.lane && stage->since <= command + 1 && !has_ended &&
        stage->enqueued_at == stored.enqueued_at && stage->returns <= stored.returns &&
        (is_waiting ? stage->due == stored.expires_at && stage->returns == stored.returns
                    : !has_next || stored.returns <
                                       next->returns +
                                           (stored.doom == routing::DeathReason::retry ? 1 : 0))) {
      return stage;
    }
  }
  return copy.stages.end();
}

}  // namespace

void History::add_stage(Copy& copy, Stage stage) {
  stage.returns = copy.returns;
  stage.since = now_;
  stage.arrival = ++arrivals_;
  copy.stages.push_back(stage);
}

Copy& History::add(Copy copy, Stage first) {
  copy.born = now_;
  add_stage(copy, first);
  return *copies_.emplace_back(std::make_unique<Copy>(std::move(copy)));
}

void History::set_durable(Definitions definitions) {
  if (definitions == durable_.rbegin()->second) return;
  last_declaration_ = last_command();
  durable_[last_declaration_] = std::move(definitions);
}

// Why `found` cannot be the store as it was after that command; empty if it can.
std::string History::objection(const Found& found, const Definitions& definitions, Moment command,
                               std::vector<Copy*>& present) const {
  std::string differs = difference(definitions, (--durable_.upper_bound(command))->second);
  if (!differs.empty()) return differs;

  present.clear();
  for (const auto& copy : copies_) {
    if (copy->born > command || copy->ended <= command) continue;
    if (const Copy* const lost = trace(*copy, found, command, present)) {
      return fmt::format("{}: message {} is lost", lost->queue, lost->identity);
    }
  }
  std::set<std::pair<std::string, std::string>> explained;
  for (const Copy* const copy : present) {
    const Found::Message& slot = found.messages.at({copy->queue, copy->identity});
    const auto doom =
        slot.doom == routing::DeathReason::retry ? routing::DeathReason::none : slot.doom;
    if (doom != (copy->doomed <= command ? copy->doom : routing::DeathReason::none) ||
        slot.returns > copy->returns || stage_of(*copy, slot, command) == copy->stages.end()) {
      return fmt::format("{}: message {} has another fate", copy->queue, copy->identity);
    }
    explained.emplace(copy->queue, copy->identity);
  }
  for (const auto& [name, slot] : found.messages) {
    if (!explained.contains(name)) {
      return fmt::format("{}: message {} should not be there", name.first, name.second);
    }
  }
  return {};
}

std::vector<Copy*> History::begin_again(const Found& found) {
  const Definitions definitions = definitions_in(found.recovered);
  std::vector<Copy*> present;
  Moment command = last_command();
  for (;; command -= 2) {
    const std::string why = objection(found, definitions, command, present);
    if (why.empty()) break;
    expect(command > promised_,
           "the store is in no state from the last promise (moment {}) to the crash (moment {}). "
           "Against the first: {}. Against the last: {}",
           promised_, now_, why, objection(found, definitions, last_command(), present));
  }

  std::ranges::sort(present);
  std::erase_if(copies_,
                [&](const auto& c) { return !std::ranges::binary_search(present, c.get()); });
  present.clear();
  for (const auto& copy : copies_) {
    const Found::Message& slot = found.messages.at({copy->queue, copy->identity});
    check_content(*slot.message, copy->letter);
    copy->stages = {*stage_of(*copy, slot, command)};
    copy->held = copy->has_seen_heir = false;
    copy->returns = slot.returns;
    copy->doom = slot.doom;
    copy->doomed =
        slot.doom == routing::DeathReason::none || slot.doom == routing::DeathReason::retry
            ? unending
            : 0;
    copy->ended = unending;
    copy->ancestor = nullptr;
    copy->heirs.clear();
    present.push_back(copy.get());
  }
  std::ranges::sort(present, {}, [](const Copy* copy) { return copy->stage().arrival; });
  begin_command();
  promised_ = now_;
  durable_ = {{now_, definitions}};
  return present;
}

}  // namespace tests::simulation
