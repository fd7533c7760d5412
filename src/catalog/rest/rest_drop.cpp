#include <format>

#include "base/ids.h"
#include "base/threads.h"
#include "catalog/rest/rest_catalog.h"
#include "catalog/rest/rest_tables.h"

// The protocol has no condition for a drop. So the table is first renamed, out of its writers'
// reach, and is dropped under that name if no commit came before. Otherwise it is put back.
namespace reble {
namespace {

constexpr const char* kFenceDropsKey = "rest.fence-drops";
constexpr const char* kFinalDropsKey = "rest.final-drops";

// It is fixed, so that a run which finishes this one finds the table.
TableName name_for_drop(const Table& table) {
  constexpr size_t longest_start = 100;
  return {table.name.space,
          std::format("{}_dropping_{}", underscored(table.name.name).substr(0, longest_start),
                      sha256_hex(table.metadata.uuid).substr(0, 8))};
}

// A server need not name the metadata file.
bool is_at_commit(const Table& now, const Table& table) {
  return now.metadata_location == table.metadata_location &&
         now.metadata.last_updated_ms == table.metadata.last_updated_ms;
}

bool may_hold_rows(const TableMetadata& table) {
  return std::ranges::any_of(table.refs, [&](const auto& entry) {
    const Snapshot* head = table.snapshot(entry.second.snapshot_id);
    return head == nullptr || head->parent_id || property(head->summary, "total-records") != "0";
  });
}

bool shows_rows(const TableMetadata& table) {
  return std::ranges::any_of(table.refs, [&](const auto& entry) {
    const Snapshot* head = table.snapshot(entry.second.snapshot_id);
    return head == nullptr || property(head->summary, "total-records") != "0";
  });
}

// A rollback brings a dropped table back by registering its metadata file.
void check_can_come_back(const RestClient& client, const Table& table) {
  const Properties& properties = client.properties();
  if (is_s3_tables(properties)) {
    if (may_hold_rows(table.metadata) && !flag_property(properties, "s3tables.purge-on-drop"))
      throw Error(
          std::format(
              "S3 Tables can drop {} only with its files, so no rollback could bring it back",
              table.name.text()),
          "to accept that, set the catalog property s3tables.purge-on-drop to true and run again");
  } else if (!client.offers("POST /v1/{prefix}/namespaces/{namespace}/register") &&
             shows_rows(table.metadata) && !flag_property(properties, kFinalDropsKey)) {
    throw Error(
        std::format("the catalog's server does not register tables, so no rollback could bring {} "
                    "back after its drop",
                    table.name.text()),
        std::format("rename the table instead; or to accept that, set the catalog property {} to "
                    "true and run again",
                    kFinalDropsKey));
  }
}

}  // namespace

HttpResponse RestCatalog::post_rename(const TableName& from, const TableName& to) {
  return client_.send(
      {"POST",
       "tables/rename",
       {{"source", names_.identifier(from)}, {"destination", names_.identifier(to)}}});
}

void RestCatalog::check_rename(const TableName& /*name*/) {
  if (!client_.offers("POST /v1/{prefix}/tables/rename"))
    throw Error("the catalog's server does not rename tables");
}

void RestCatalog::rename_table(const TableName& from, const TableName& to) {
  const HttpResponse response = post_rename(from, to);
  // The answer may have been lost, or be a proxy's.
  if (response.status != 204 && (load(from) || !load(to)))
    throw client_.explain("rename table " + from.text(), response);
}

void RestCatalog::delete_entry(const TableName& name, const Table& table) {
  const HttpResponse response =
      client_.send({"DELETE", std::format("{}?purgeRequested={}", table_path(name),
                                          is_s3_tables(client_.properties()))});
  // The caller may go on to delete the files, and a proxy may answer 200 for reasons of its own.
  if (response.status != 204 && load(name))
    throw client_.explain("drop table " + table.name.text(), response);
}

void RestCatalog::put_back(const TableName& aside, const Table& table) {
  try {
    rename_table(aside, table.name);
  } catch (const Error& error) {
    throw Error(error.code(),
                std::format("table {} was renamed to {} to be dropped, and may still be there: {}",
                            table.name.text(), aside.text(), error.what()),
                "rename it back, and run the command again");
  }
  // Its credentials are renewed under its own name again.
  load(table.name);
}

bool RestCatalog::drop_table(const Table& table) {
  const TablePtr now = load(table.name);
  if (now && !is_at_commit(*now, table)) return false;
  if (now) check_can_come_back(client_, *now);
  if (same_name(property(properties(), kFenceDropsKey), "false")) {
    if (now) delete_entry(table.name, table);
    return now != nullptr;
  }

  const Uninterruptible dropping;
  const TableName aside = name_for_drop(table);
  const HttpResponse renaming = now ? post_rename(table.name, aside) : HttpResponse();
  if (now && renaming.status != 204 && load(table.name)) {
    const Error error = client_.explain(
        std::format("rename table {}, which keeps a commit from going with its drop",
                    table.name.text()),
        renaming);
    if (!is_unsupported(renaming) && renaming.status != 403) throw Error(error);
    throw Error(Exit::Usage, error.what(),
                std::format("allow that; or pause the table's writers, and set the catalog "
                            "property {} to false",
                            kFenceDropsKey));
  }
  try {
    const TablePtr fenced = load(aside);
    if (!fenced) return false;
    if (is_at_commit(*fenced, table)) {
      delete_entry(aside, table);
      return true;
    }
  } catch (const Error&) {
    if (now) put_back(aside, table);
    throw;
  }
  put_back(aside, table);
  return false;
}

}  // namespace reble
