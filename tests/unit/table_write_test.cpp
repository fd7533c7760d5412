#include "build/table_write.h"

#include "branching/lifecycle.h"
#include "engine/duckdb_session.h"
#include "iceberg/scan.h"
#include "support_checkout.h"

namespace reble::test {
namespace {

class TableWrites : public testing::Test {
 protected:
  TableWrites() {
    checkout.run("main");
    checkout.run("change", {.models = {"numbers"}});
  }

  DataFile file_of(const std::string& query) {
    const TableMetadata table = lake.table("numbers")->metadata;
    DuckDbSession session(lake.engine, lake.storage);
    return session.write(session.stage({query, "test"}), {table, table.current_schema()}).at(0);
  }

  Properties commit(const char* from, std::vector<DataFile> added, std::set<std::string> removed) {
    const BranchRecord record = checkout.branch("change");
    const Workspace& workspace = checkout.workspace();
    CatalogView catalog = workspace.look();
    const TableState start = lake.state("numbers", from);
    commit_write(workspace.warehouse, BranchView(catalog, record),
                 {{start.table, start.schema_id}, start, std::move(added), std::move(removed)}, {},
                 workspace.identity_of("run", "change", nullptr));
    return lake.state("numbers", "change").snapshot()->summary;
  }

  TestWarehouse lake;
  Checkout checkout{lake, {{"numbers", "select * from range(3) as t(n)"}}};
};

TEST_F(TableWrites, AddAndRemoveDataFilesAndDeleteFiles) {
  const DataFile more = file_of("select 7::bigint as n");
  DataFile deletes = file_of("select 1::bigint as n");
  deletes.content = Content::EqualityDeletes;
  deletes.equality_ids = {1};

  Properties summary = commit(kMain, {more, deletes}, {});
  EXPECT_THAT(lake.rows("numbers", "change"), ElementsAre("0", "2", "7"));
  EXPECT_EQ(summary.at("operation"), "overwrite");
  EXPECT_EQ(summary.at("total-records"), "4");
  EXPECT_EQ(summary.at("total-delete-files"), "1");
  EXPECT_EQ(summary.at("total-equality-deletes"), "1");

  checkout.run("change", {.force = true});
  EXPECT_THAT([&] { commit("change", {deletes}, {}); }, fails(Exit::Blocked));
}

TEST_F(TableWrites, RemoveFilesOfTheBase) {
  const DataFile more = file_of("select 7::bigint as n");
  DataFile deletes = file_of("select 1::bigint as n");
  deletes.content = Content::EqualityDeletes;
  deletes.equality_ids = {1};
  commit_with_retry(lake.direct(), [&](Transaction& transaction) {
    const TableState base = lake.state("numbers");
    const std::array files{more, deletes};
    const Snapshot head = transaction.add_snapshot(
        *base.table, {.parent_id = base.snapshot_id, .files = files, .schema_id = base.schema_id});
    transaction.move_branch(*base.table, kMain, head.id);
  });
  discard_branch(checkout.workspace(), "change");
  checkout.run("change", {.models = {"numbers"}});

  const Properties summary = commit(kMain, {}, {more.path, deletes.path});
  EXPECT_THAT(lake.rows("numbers", "change"), ElementsAre("0", "1", "2"));
  EXPECT_EQ(summary.at("total-records"), "3");
  EXPECT_EQ(summary.at("total-delete-files"), "0");
}

TEST_F(TableWrites, LeaveNoFileBehindOnceTheBranchIsGone) {
  const DataFile more = file_of("select 7::bigint as n");
  const BranchRecord record = checkout.branch("change");
  const Workspace& workspace = checkout.workspace();
  CatalogView catalog = workspace.look();
  const TableState start = lake.state("numbers", "change");
  discard_branch(workspace, "change");
  EXPECT_THAT(
      [&] {
        commit_write(workspace.warehouse, BranchView(catalog, record),
                     {{start.table, start.schema_id}, start, {more}}, {}, {});
      },
      testing::Throws<Error>());
  EXPECT_THAT(lake.refs("numbers"), ElementsAre("main"));
  EXPECT_THAT(lake.folder.files(),
              Not(Contains(HasSubstr(fs::path(more.path).parent_path().filename()))));
}

}  // namespace
}  // namespace reble::test
