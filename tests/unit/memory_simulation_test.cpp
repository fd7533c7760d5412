#include <format>
#include <random>

#include "branching/lifecycle.h"
#include "branching/revert.h"
#include "engine/duckdb_session.h"
#include "support_checkout.h"
#include "support_outages.h"

// Deliveries are numbered from 1. Each replaces the table `feed`, and adds a row to `events`.
namespace reble::test {
namespace {

using Deliveries = std::vector<int>;

Checkout::Files remembering_models(int version) {
  const std::string edit =
      std::format("{} from staged where n > -{}", version % 2 == 0 ? "" : ", 1 as extra", version);
  return {{"staged", "from feed"},
          {"appended", "-- kind: append\nselect n" + edit},
          {"merged", "-- kind: merge\n-- key: slot\nselect n, n % 3 as slot" + edit},
          {"tracked", "-- kind: history\n-- key: id\n-- track: n\nselect n, 0 as id" + edit},
          {"daily",
           std::format(
               "-- kind: by_time\n-- time: day(day)\n-- start: 2025-06-12\n-- lookback: 9\n"
               "-- batch: 2\nselect n, date '2025-06-12' + n % 4 as day from events where n > -{}",
               version)}};
}

// What each table must hold, once it has taken in these deliveries.
std::multiset<std::string> expected_rows(const std::string& table, const Deliveries& taken) {
  std::multiset<std::string> rows;
  for (int n = 1; n <= taken.back(); ++n) {
    const auto replaces = [&](int later) { return later > n && later % 3 == n % 3; };
    if (table == "daily" || (std::ranges::contains(taken, n) &&
                             (table != "merged" || std::ranges::none_of(taken, replaces))))
      rows.insert(std::format("{}{}", n, table == "tracked" && n != taken.back() ? " closed" : ""));
  }
  return rows;
}

class RememberingStory {
 public:
  RememberingStory(TestWarehouse& lake, unsigned seed) : lake_(lake), random_(seed) {
    for (const char* name : {"ana", "ben"})
      actors_.push_back(std::make_unique<Actor>(lake, static_cast<CatalogKind>(seed % 3), name));
  }

  void play() {
    for (int step = 0; step < 8 && !testing::Test::HasFailure(); ++step)
      act(*actors_[pick(2)], true);
    for (const auto& actor : actors_) {
      if (actor->checkout.branch(actor->name).journal.is_open() &&
          !succeeds([&] { actor->checkout.promote(actor->name); }))
        abort_promote(actor->checkout.workspace(), actor->checkout.branch(actor->name));
    }
    expect_only_steps(true);
    Checkout& last = actors_[0]->checkout;
    last.files = remembering_models(next_version_);
    last.run("main", {.models = {"staged", "appended", "merged", "tracked", "daily"}});
    expect_only_steps(false);
    for (const auto& [table, taken] : taken_) EXPECT_EQ(taken.back(), delivered_) << table << log_;
    EXPECT_THAT(missing_files(lake_), IsEmpty()) << log_;
  }

 private:
  struct Actor {
    Actor(TestWarehouse& lake, CatalogKind kind, std::string own_name)
        : name(std::move(own_name)), unreliable(lake, kind), checkout(lake, remembering_models(0)) {
      checkout.reach = [this] { return unreliable.warehouse(); };
      checkout.leases.wait_ms = 0;
    }

    std::string name;
    UnreliableWarehouse unreliable;
    Checkout checkout;
  };

  enum Action : uint8_t {
    Deliver,
    DeliverToo,
    Refresh,
    RefreshToo,
    Edit,
    Force,
    Restate,
    Promote,
    PromoteToo,
    Compact,
    Revert,
    Abort,
    Discard,
    Actions
  };

  int pick(int count) { return static_cast<int>(random_() % count); }

  void perform(Actor& actor, Action action) {
    Checkout& checkout = actor.checkout;
    const Strings all{"staged", "appended", "merged", "tracked", "daily"};
    if (action == Deliver || action == DeliverToo) {
      lake_.overwrite("feed", std::format("select {}", ++delivered_));
      lake_.append("events", std::format("select {}", delivered_));
    }
    if (action == Refresh || action == RefreshToo) checkout.run("main", {.models = all});
    if (action == Edit) checkout.files = remembering_models(next_version_++);
    if (action == Edit || action == Force)
      checkout.run(actor.name, {.models = all, .force = action == Force});
    if (action == Restate) checkout.run(actor.name, {.restate = parse_time_range("2025-06-13")});
    if ((action == Promote || action == PromoteToo) &&
        checkout.workspace().load_state().find(actor.name) != nullptr)
      checkout.promote(actor.name);
    if (action == Compact) lake_.compact(all[pick(5)]);
    if (action == Revert && std::ranges::count(checkout.workspace().load_state().log(), 0,
                                               &LoggedPromote::reverted_ms) > 1)
      revert(checkout.workspace(), {});
    if (action == Abort) abort_promote(checkout.workspace(), checkout.branch(actor.name));
    if (action == Discard) discard_branch(checkout.workspace(), actor.name);
  }

  void act(Actor& actor, bool may_be_disturbed) {
    const auto action = static_cast<Action>(pick(Actions));
    const int disturbance = may_be_disturbed ? pick(4) : 0;
    log_ += std::format("; {} does {} under {}", actor.name, static_cast<int>(action), disturbance);
    if (disturbance == 1) actor.unreliable.fail_at(pick(150), Fault::Killed);
    int commits_before_rival = disturbance == 2 ? pick(10) : -1;
    actor.unreliable.before_commit = [&](const Changes& /*changes*/) {
      if (commits_before_rival-- == 0) act(*actors_[&actor == actors_[0].get() ? 1 : 0], false);
    };
    // A revert that was cut off may be finished by a later command.
    may_go_back_ |= action == Abort || (action == Revert && disturbance != 0);
    const auto before = taken_;
    succeeds([&] { perform(actor, action); });
    actor.unreliable.before_commit = nullptr;
    actor.unreliable.recover();
    expect_only_steps(may_go_back_ || action == Revert);
    // A revert takes back only what the feed still has.
    const Deliveries& earlier = before.at("appended");
    if (action == Revert && !may_go_back_ && taken_["appended"] != earlier) {
      EXPECT_EQ(earlier.back(), delivered_) << log_;
    }
    if (may_be_disturbed) lake_.now_ms += 600'000;
  }

  std::multiset<std::string> rows_of(const std::string& table) {
    DuckDbSession session(lake_.engine, lake_.storage);
    session.bind_table({"t"}, lake_.state(table), {});
    std::multiset<std::string> rows;
    for (const Json& row : session.rows(
             std::format("select concat(n, {}) from t",
                         table == "tracked" ? "if(valid_to is null, '', ' closed')" : "''")))
      rows.insert(row[0].get<std::string>());
    return rows;
  }

  // One command, with a rival's within it, takes in two later deliveries at most.
  void expect_only_steps(bool may_go_back) {
    for (auto& [table, taken] : taken_) {
      std::vector<Deliveries> possible{taken};
      while (may_go_back && possible.back().size() > 1)
        possible.emplace_back(possible.back().begin(), possible.back().end() - 1);
      for (int steps = 0; steps < 2; ++steps) {
        for (const Deliveries& start : std::vector(possible)) {
          for (int n = start.back() + 1; n <= delivered_; ++n)
            possible.emplace_back(start).push_back(n);
        }
      }
      const auto rows = rows_of(table);
      const auto found = std::ranges::find(
          possible, rows, [&](const Deliveries& one) { return expected_rows(table, one); });
      ASSERT_NE(found, possible.end()) << table << " has " << join(rows) << log_;
      taken = *found;
    }
  }

  TestWarehouse& lake_;
  std::mt19937 random_;
  std::vector<std::unique_ptr<Actor>> actors_;
  std::map<std::string, Deliveries> taken_{
      {"appended", {1}}, {"merged", {1}}, {"tracked", {1}}, {"daily", {1}}};
  int delivered_ = 1;
  int next_version_ = 1;
  bool may_go_back_ = false;
  std::string log_;
};

TEST(Simulation, NoRememberedRowIsLostAndNoStepIsTakenTwice) {
  TestWarehouse lake;
  lake.append("feed", "select 1 as n");
  lake.append("events", "select 1 as n");
  Checkout(lake, remembering_models(0)).run("main");
  const SavedWarehouse start(lake);
  for (const unsigned seed : history_seeds(30)) {
    SCOPED_TRACE(std::format("history {}", seed));
    start.restore();
    lake.now_ms = TestWarehouse::kStartMs;
    RememberingStory(lake, seed).play();
    if (HasFailure()) break;
  }
}

}  // namespace
}  // namespace reble::test
