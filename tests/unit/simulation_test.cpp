#include <format>
#include <numeric>
#include <random>

#include "base/ids.h"
#include "branching/lifecycle.h"
#include "branching/revert.h"
#include "maintenance/compact.h"
#include "maintenance/expire.h"
#include "maintenance/orphans.h"
#include "publish/provenance.h"
#include "support_checkout.h"
#include "support_outages.h"

namespace reble::test {
namespace {

constexpr int kSteps = 8;

// A project is two numbers: what `priced` multiplies by, and what `total` adds.
using Versions = std::array<int, 2>;
constexpr std::array kModels{"priced", "total"};

Checkout::Files files_of(const Versions& versions) {
  // An even version has another column, so that promotes change schemas too.
  return {{"priced", std::format("select amount * {} as price{} from sales", versions[0],
                                 versions[0] % 2 == 0 ? ", 1 as extra" : "")},
          {"total", std::format("select sum(price)::int + {} as total from priced", versions[1])}};
}

// Random work by several actors, some of it cut off or interleaved, beside a model of the outcome.
class Story {
 public:
  Story(TestWarehouse& lake, unsigned seed)
      : lake_(lake), random_(seed), kind_(static_cast<CatalogKind>(seed % 3)) {
    for (const char* name : {"ana", "ben", "nightly"})
      actors_.push_back(std::make_unique<Actor>(lake, kind_, name));
  }

  void play() {
    for (int step = 0; step < kSteps && !testing::Test::HasFailure(); ++step)
      act(*actors_[pick(2)], true);
    // Whoever has half published takes it back or finishes it.
    for (const auto& actor : actors_) {
      if (!actor->checkout.branch(actor->name).journal.is_open()) continue;
      if (pick(2) == 0 || !succeeds([&] { actor->checkout.promote(actor->name); }))
        abort_promote(actor->checkout.workspace(), actor->checkout.branch(actor->name));
    }
    ASSERT_TRUE(refresh(*actors_[2])) << log_;
    expect_main_as_if_built_afresh();
    EXPECT_THAT(missing_files(lake_), IsEmpty()) << log_;
  }

 private:
  struct Actor {
    Actor(TestWarehouse& lake, CatalogKind kind, std::string own_name)
        : name(std::move(own_name)), unreliable(lake, kind), checkout(lake, files_of(versions)) {
      checkout.reach = [this] { return unreliable.warehouse(); };
      checkout.leases.wait_ms = 0;
    }

    std::string name;
    Versions versions{1, 0};
    UnreliableWarehouse unreliable;
    Checkout checkout;
  };

  int pick(int count) { return static_cast<int>(random_() % count); }

  Versions main_versions() {
    Versions found{-1, -1};
    for (int model = 0; model < 2; ++model) {
      const auto promoted = last_promoted(lake_.table(kModels[model])->metadata);
      for (int version = 0; promoted && version < next_version_; ++version) {
        if (sha256_hex(files_of({version, version}).at(kModels[model])) ==
            promoted->version.source_hash)
          found[model] = version;
      }
    }
    return found;
  }

  void ingest() {
    amounts_.push_back(100 + static_cast<int>(amounts_.size()));
    lake_.append("sales", std::format("select {}", amounts_.back()));
  }

  // As another engine's expiry does with no grace at all.
  void expire() {
    const char* name = std::array{"sales", "priced", "total"}[pick(3)];
    const TableMetadata table = lake_.table(name)->metadata;
    RemoveSnapshots removed;
    for (const Snapshot& snapshot : table.snapshots) removed.ids.push_back(snapshot.id);
    for (const auto& [ref_name, ref] : table.refs) {
      std::erase(removed.ids, ref.snapshot_id);
      if (ref.min_snapshots_to_keep > 1)
        std::erase(removed.ids, table.snapshot(ref.snapshot_id)->parent_id);
    }
    lake_.update(name, {removed});
  }

  void keep_up(Actor& actor, bool is_alone) {
    const Workspace& workspace = actor.checkout.workspace();
    Upkeep upkeep(workspace.warehouse, lake_.engine, workspace.report, "default");
    if (pick(2) == 0) upkeep.revert_window_ms = 0;
    const TableName table = table_name(std::array{"sales", "priced", "total"}[pick(3)]);
    if (pick(2) == 0) compact_table(upkeep, table, {});
    expire_snapshots(upkeep, table, {.max_age_ms = 0});
    // With no grace, which is safe only while nobody is about to commit.
    if (is_alone)
      sweep_orphans(upkeep, table, {.min_age_ms = -36'500 * kMillisPerDay, .deletes = true});
  }

  void revert_latest(Actor& actor) {
    const Workspace& workspace = actor.checkout.workspace();
    if (std::ranges::count(workspace.load_state().log(), 0, &LoggedPromote::reverted_ms) > 1)
      revert(workspace, {});
  }

  bool refresh(Actor& actor) {
    actor.checkout.files = files_of(main_versions());
    const bool done = succeeds([&] { actor.checkout.run("main", {.refresh = true}); });
    actor.checkout.files = files_of(actor.versions);
    return done;
  }

  void promote(Actor& actor) {
    if (actor.checkout.workspace().load_state().find(actor.name) == nullptr) return;
    const bool resumes = actor.checkout.branch(actor.name).journal.is_open();
    for (const Promotion::Entry& entry : actor.checkout.promote(actor.name).tables) {
      const size_t model = entry.table.name == kModels[0] ? 0 : 1;
      if (entry.status == Promotion::Status::Promoted && !resumes && !was_interleaved_) {
        EXPECT_EQ(main_versions()[model], actor.versions[model]) << log_;
      }
    }
  }

  void edit_and_run(Actor& actor) {
    if (pick(2) == 0) actor.versions = main_versions();
    actor.versions[pick(2)] = next_version_++;
    actor.checkout.files = files_of(actor.versions);
    actor.checkout.run(actor.name);
  }

  // Returns whether it may change main's SQL.
  bool perform(Actor& actor, int action, bool is_alone) {
    const auto attempt = [](const std::function<void()>& command) { succeeds(command); };
    if (action < 3) attempt([&] { edit_and_run(actor); });
    if (action == 3) attempt([&] { actor.checkout.run(actor.name); });
    if (action == 4) attempt([&] { discard_branch(actor.checkout.workspace(), actor.name); });
    if (action == 5 || action == 6) ingest();
    if (action == 7) expire();
    if (action == 8) lake_.compact(pick(2) == 0 ? "sales" : "priced");
    if (action == 9) refresh(actor);
    if (action == 10)
      attempt(
          [&] { abort_promote(actor.checkout.workspace(), actor.checkout.branch(actor.name)); });
    if (action > 10 && action < 15) attempt([&] { promote(actor); });
    if (action == 15) attempt([&] { revert_latest(actor); });
    if (action > 15) attempt([&] { keep_up(actor, is_alone); });
    return action >= 9 && action <= 15;
  }

  void act(Actor& actor, bool may_be_disturbed) {
    const int action = pick(19);
    const int disturbance = may_be_disturbed ? pick(4) : 0;
    log_ += std::format("{} does {} under {}; ", actor.name, action, disturbance);
    if (may_be_disturbed) was_interleaved_ = false;
    if (disturbance == 1)
      actor.unreliable.fail_at(pick(action > 10 ? 30 : 60),
                               static_cast<Fault>(std::min(pick(4), 2)));
    int commits_before_rival = disturbance == 2 ? pick(6) : -1;
    actor.unreliable.before_commit = [&](const Changes& /*changes*/) {
      if (commits_before_rival-- != 0) return;
      was_interleaved_ = true;
      act(*actors_[&actor == actors_[0].get() ? 1 : 0], false);
    };
    const Versions before = main_versions();
    if (!perform(actor, action, may_be_disturbed) && !was_interleaved_) {
      EXPECT_EQ(main_versions(), before) << log_;
    }
    actor.unreliable.before_commit = nullptr;
    actor.unreliable.recover();
    if (may_be_disturbed) lake_.now_ms += 600'000;
  }

  void expect_main_as_if_built_afresh() {
    const auto [factor, addend] = main_versions();
    std::multiset<std::string> sales;
    std::multiset<std::string> prices;
    for (const int amount : amounts_) {
      sales.insert(std::to_string(amount));
      prices.insert(std::format("{}{}", amount * factor, factor % 2 == 0 ? ", 1" : ""));
    }
    EXPECT_THAT(lake_.rows("sales"), testing::ElementsAreArray(sales)) << log_;
    EXPECT_THAT(lake_.rows("priced"), testing::ElementsAreArray(prices)) << log_;
    EXPECT_THAT(lake_.rows("total"),
                ElementsAre(std::to_string(
                    (std::reduce(amounts_.begin(), amounts_.end()) * factor) + addend)))
        << log_;
  }

  TestWarehouse& lake_;
  std::mt19937 random_;
  CatalogKind kind_;
  std::vector<std::unique_ptr<Actor>> actors_;
  std::vector<int> amounts_{100};
  int next_version_ = 2;
  bool was_interleaved_ = false;
  std::string log_;
};

TEST(Simulation, NoRowIsLostAndMainEndsAsABuildFromScratch) {
  TestWarehouse lake;
  lake.append("sales", "select 100 as amount");
  Checkout(lake, files_of({1, 0})).run("main");
  const SavedWarehouse start(lake);
  for (const unsigned seed : history_seeds(300)) {
    SCOPED_TRACE(std::format("history {}", seed));
    start.restore();
    Story(lake, seed).play();
    if (HasFailure()) break;
  }
}

}  // namespace
}  // namespace reble::test
