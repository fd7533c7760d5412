#include "migrations/ledger.h"

#include "base/ids.h"

namespace reble {
namespace {

std::string digest_of_applied(const HistoryRows& rows) {
  std::string text;
  for (const auto& [version, row] : rows) {
    if (row.status == kApplied) text += version + row.applied_at;
  }
  return sha256_hex(text).substr(0, 16);
}

}  // namespace

RevisionRecord Ledger::record(const HistoryRows& rows, const std::string& version) const {
  const Json json = state_.json(prefix_ + version);
  if (json.is_null()) return {};
  try {
    if (!rows.contains(version) || json.at("applied_at") != rows.at(version).applied_at)
      return {.attempts = json.at("attempts")};
    RevisionRecord record{json.at("applied_at"), json.at("checksum"), json.at("author"),
                          json.at("attempts"), json.at("partial")};
    record.undo = json.at("undo");
    return record;
  } catch (const Json::exception& error) {
    throw state_.damaged(error);
  }
}

void Ledger::put(const std::string& version, const RevisionRecord& record) {
  state_.set(prefix_ + version, dump_json({{"applied_at", record.applied_at},
                                           {"checksum", record.checksum},
                                           {"author", record.author},
                                           {"attempts", record.attempts},
                                           {"partial", record.partial},
                                           {"undo", record.undo}}));
}

std::optional<OpenAttempt> Ledger::open_attempt() const {
  const Json json = state_.json(prefix_ + "open");
  if (json.is_null()) return std::nullopt;
  try {
    OpenAttempt attempt{json.at("version"),    json.at("upgrade"),  json.at("id"),
                        json.at("applied_at"), json.at("checksum"), json.at("live")};
    json.at("snapshots").get_to(attempt.snapshot_ids);
    attempt.undo = json.at("undo");
    attempt.shapes = shapes_from(json.at("shapes"));
    for (const Json& table : json.at("tables"))
      attempt.tables.push_back({{table.at("space"), table.at("name")},
                                table.at("uuid"),
                                table.at("location"),
                                optional_member<int64_t>(table, "head"),
                                table.at("digest"),
                                table.at("moves")});
    return attempt;
  } catch (const Json::exception& error) {
    throw state_.damaged(error);
  }
}

void Ledger::open(const OpenAttempt& attempt) {
  Json tables = Json::array();
  for (const auto& [name, uuid, location, head, digest, moves] : attempt.tables)
    tables.push_back({{"space", name.space},
                      {"name", name.name},
                      {"uuid", uuid},
                      {"location", location},
                      {"head", or_null(head)},
                      {"digest", digest},
                      {"moves", moves}});
  state_.set(prefix_ + "open", dump_json({{"version", attempt.version},
                                          {"upgrade", attempt.upgrade},
                                          {"id", attempt.id},
                                          {"applied_at", attempt.applied_at},
                                          {"checksum", attempt.checksum},
                                          {"live", attempt.live},
                                          {"tables", tables},
                                          {"snapshots", attempt.snapshot_ids},
                                          {"undo", attempt.undo},
                                          {"shapes", shapes_json(attempt.shapes)}}));
}

Shapes Ledger::shapes(const HistoryRows& rows) const {
  const Json json = state_.json(prefix_ + "shapes");
  try {
    return member(json, "as_of") == digest_of_applied(rows) ? shapes_from(json.at("tables"))
                                                            : Shapes();
  } catch (const Json::exception& error) {
    throw state_.damaged(error);
  }
}

void Ledger::put_shapes(const Shapes& shapes, const HistoryRows& rows) {
  state_.set(prefix_ + "shapes",
             dump_json({{"as_of", digest_of_applied(rows)}, {"tables", shapes_json(shapes)}}));
}

}  // namespace reble
