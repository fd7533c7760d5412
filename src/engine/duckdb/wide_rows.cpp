#include "engine/duckdb/wide_rows.h"

#include <format>
#include <map>

#include "engine/duckdb/sql_text.h"

namespace reble::duck {
namespace {

// Types that we cannot tell apart must not be brought to a common one.
bool is_fully_known(const Field& column) {
  bool is_known = true;
  for_each_field({column}, [&](const Field& part) { is_known &= part.type.kind != Kind::Other; });
  return is_known;
}

}  // namespace

void keep_packed(DuckDbSession& session, const std::string& name, const std::string& select) {
  std::map<std::string, size_t> list_of_type;
  std::vector<Strings> lists;
  Strings unpacked;
  for (const Field& column : session.describe(select)) {
    const std::string type = is_fully_known(column) ? column.type.text() : "=" + column.name;
    const size_t list = list_of_type.try_emplace(type, lists.size()).first->second;
    if (list == lists.size()) lists.emplace_back();
    lists[list].push_back(sql::name(column.name));
    unpacked.push_back(std::format("p{}[{}] AS {}", list, lists[list].size(), lists[list].back()));
  }
  Strings packed;
  for (const Strings& list : lists)
    packed.push_back(std::format("[{}] AS p{}", join(list), packed.size()));
  session.keep(name + "_packed", std::format("SELECT {} FROM ({})", join(packed), select), 0);
  session.create_view({name}, std::format("SELECT {}, rowid FROM {}_packed", join(unpacked), name));
}

}  // namespace reble::duck
