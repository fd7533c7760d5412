#include "build/decide.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

// Nothing here has an engine or a catalog.
namespace reble::test {
namespace {

// A model that was built on main, from the rows that its input still has.
class Deciding : public testing::Test {
 protected:
  Deciding() {
    model.version = {"fingerprint", "text"};
    model.inputs = {{{"orders"}, orders}};
    situation.inputs[orders] = {"uuid", 1, "columns"};
    situation.base = {.has_rows = true,
                      .build = Provenance{.version = model.version,
                                          .inputs = {{orders.text(), situation.inputs[orders]}}},
                      .has_shape_of_build = true};
  }

  [[nodiscard]] BuildPlan plan() const { return decide(model, situation, demand); }
  [[nodiscard]] std::pair<Way, Cause> outcome() const { return {plan().way, plan().reason.cause}; }
  void add_orders() { ++situation.inputs[orders].rows; }
  void rule_out(Way way, Cause cause) { demand.ruled_out[way] = {cause}; }
  void draft_on_branch() {
    situation.draft = situation.base;
    situation.draft->build->branch = situation.branch;
    situation.draft->build->base = situation.base_token;
  }

  TableName orders{"raw", "orders"};
  Model model;
  Situation situation{.branch = "change", .base_ref = "main", .base_token = "token"};
  Demand demand;
};

TEST_F(Deciding, ReusesWhatIsUpToDate) {
  EXPECT_EQ(outcome(), std::pair(Way::Reuse, Cause::UpToDate));
  model.version.source_hash = "other layout";
  EXPECT_EQ(outcome(), std::pair(Way::Reuse, Cause::UpToDate));
}

TEST_F(Deciding, RebuildsWhatIsNewOrEdited) {
  model.version = {"edited", "edited"};
  EXPECT_EQ(outcome(), std::pair(Way::Rebuild, Cause::Edited));
  situation.base = {};
  EXPECT_EQ(outcome(), std::pair(Way::Rebuild, Cause::NeverBuilt));
}

TEST_F(Deciding, TellsAnotherToolsRowsFromAnEdit) {
  situation.base = {.has_rows = true};
  EXPECT_EQ(outcome(), std::pair(Way::Rebuild, Cause::UnknownSql));
  situation.base.git_had_model = true;
  EXPECT_EQ(outcome(), std::pair(Way::Rebuild, Cause::OtherWriter));
  situation.base.git_shows_edit = true;
  EXPECT_EQ(outcome(), std::pair(Way::Rebuild, Cause::Edited));
  situation.base.last_promoted = model.version;
  EXPECT_EQ(outcome(), std::pair(Way::Rebuild, Cause::OtherWriter));
}

TEST_F(Deciding, NamesTheInputAndWhatBecameOfIt) {
  InputVersion& input = situation.inputs[orders];
  input.columns = "others";
  EXPECT_EQ(plan().reason, (Reason{Cause::InputColumns, "orders"}));
  add_orders();
  EXPECT_EQ(plan().reason.words(), "orders has changed");
  input.uuid = "another";
  EXPECT_EQ(plan().reason.cause, Cause::InputReplaced);
  input = {};
  EXPECT_EQ(plan().reason.cause, Cause::InputGone);
}

TEST_F(Deciding, TakesTheCheapestWayThatIsNotRuledOut) {
  model.kind = ModelKind::Incremental;
  add_orders();
  EXPECT_EQ(outcome(), std::pair(Way::Restamp, Cause::InputRows));
  rule_out(Way::Restamp, Cause::InputsDiffer);
  EXPECT_EQ(outcome(), std::pair(Way::Patch, Cause::InputRows));
  EXPECT_EQ(plan().why_in_full, std::nullopt);
  rule_out(Way::Patch, Cause::CostsMore);
  EXPECT_EQ(outcome(), std::pair(Way::Rebuild, Cause::InputRows));
  EXPECT_EQ(plan().why_in_full, Reason{Cause::CostsMore});
}

TEST_F(Deciding, TakesNoShortcutWhereRowsDependOnMoreThanInputs) {
  model.kind = ModelKind::Incremental;
  add_orders();
  situation.has_default_collation = true;
  EXPECT_EQ(plan().why_in_full, Reason{Cause::DefaultCollation});
  model.facts.untracked = {"random()"};
  EXPECT_EQ(plan().way, Way::Rebuild);
  EXPECT_EQ(plan().why_in_full->words(), "it uses random()");
}

TEST_F(Deciding, TakesNoShortcutFromATableThatWasReshaped) {
  model.kind = ModelKind::Incremental;
  add_orders();
  situation.base.has_shape_of_build = false;
  EXPECT_EQ(plan().way, Way::Rebuild);
  EXPECT_EQ(plan().why_in_full, Reason{Cause::ShapeChanged});
}

TEST_F(Deciding, AsksTheEngineWhatItCanDo) {
  model.kind = ModelKind::Incremental;
  model.engine = EngineKind::Spark;
  add_orders();
  demand.ruled_out[Way::Restamp] = {Cause::InputsDiffer};
  EXPECT_EQ(plan().why_in_full, Reason{Cause::BuiltOnOtherEngine});
  situation.base.build->engine = "spark";
  EXPECT_EQ(plan().way, Way::Patch);
  model.query.source = "select 1";
  EXPECT_EQ(plan().why_in_full->words(), "it runs on Spark, in a dialect other than DuckDB's");
}

TEST_F(Deciding, KeepsTheBranchsEngineOnlyWhenAsked) {
  draft_on_branch();
  situation.draft->build->engine = "spark";
  EXPECT_EQ(plan().engine, EngineKind::DuckDb);
  demand.keeps_engine = true;
  EXPECT_EQ(plan().engine, EngineKind::Spark);
}

TEST_F(Deciding, ForceBuildsInFullAndANameOnlyBuilds) {
  model.kind = ModelKind::Incremental;
  demand.insists = {Cause::Named};
  EXPECT_EQ(outcome(), std::pair(Way::Rebuild, Cause::Named));
  add_orders();
  EXPECT_EQ(outcome(), std::pair(Way::Patch, Cause::InputRows));
  demand.insists = {Cause::Forced};
  EXPECT_EQ(outcome(), std::pair(Way::Rebuild, Cause::InputRows));
}

TEST_F(Deciding, OnlyARefreshMindsTheDate) {
  model.facts.clock = ClockUse::Day;
  situation.day = "2026-01-02";
  situation.base.build->day = "2026-01-01";
  EXPECT_EQ(outcome(), std::pair(Way::Reuse, Cause::UpToDate));
  demand.minds_time = true;
  EXPECT_EQ(outcome(), std::pair(Way::Rebuild, Cause::NewDay));
  EXPECT_FALSE(plan().reason.is_stale());
  model.ignores_clock = true;
  EXPECT_EQ(outcome(), std::pair(Way::Reuse, Cause::UpToDate));
}

TEST_F(Deciding, AFileThatThisMachineLacksHasNotChanged) {
  situation.base.build->files = {{"rates.csv", "one"}};
  situation.files = {{"rates.csv", ""}};
  EXPECT_EQ(plan().way, Way::Reuse);
  situation.files = {{"rates.csv", "two"}};
  EXPECT_EQ(plan().reason, (Reason{Cause::FileChanged, "rates.csv"}));
  situation.files_in_checkout = {"rates.csv"};
  EXPECT_EQ(plan().reason.cause, Cause::CheckoutFileChanged);
}

TEST_F(Deciding, ADraftIsAStartOnlyWhileItsBaseStands) {
  draft_on_branch();
  add_orders();
  EXPECT_THAT(plan().starts, testing::ElementsAre(Start::Base, Start::Draft));
  situation.base_token = "moved";
  EXPECT_THAT(plan().starts, testing::ElementsAre(Start::Base));
  --situation.inputs[orders].rows;
  EXPECT_EQ(plan().reason, (Reason{Cause::BaseMoved, "main"}));
}

}  // namespace
}  // namespace reble::test
