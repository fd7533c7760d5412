#include <format>

#include "cli/render.h"

namespace reble {
namespace {

constexpr size_t kItemsInAccount = 10;

std::string first_items(const Json& items) {
  const Json shown_items(items.begin(),
                         items.begin() + std::ptrdiff_t(std::min(items.size(), kItemsInAccount)));
  return shown_list(shown_items) +
         (items.size() > kItemsInAccount
              ? std::format(" and {} more", items.size() - kItemsInAccount)
              : "");
}

}  // namespace

std::string render_dbt_account(const Json& account, const Style& style) {
  Strings counts;
  for (const auto& [name, count] : account.at("counts").items()) {
    if (count != 0)
      counts.push_back(counted(count, replace_all(name.substr(0, name.size() - 1), "_", " ")));
  }
  std::string text =
      std::format("the dbt project {} has {}\n  target.name is {}, and target.schema is {}\n",
                  shown(account.at("project")), counts.empty() ? "no models" : join(counts),
                  shown(account.at("target").at("name")), shown(account.at("target").at("schema")));
  const Json& refused = account.at("not_run");
  text += refused.empty() ? std::format("  {}\n", style.green("all of it runs"))
                          : std::format(
                                "  all of it runs but for {}, which --exclude or dbt.exclude in "
                                "reble.yml leaves out:\n",
                                refused.size());
  for (const Json& entry : refused)
    text += std::format("    {}\n", printable(entry.at("reason").get<std::string>()));
  for (const Json& entry : account.at("passed_over"))
    text += std::format("  passed over, since it changes no row: {}, of {}\n",
                        shown(entry.at("what")), first_items(entry.at("of")));
  if (const Json& missing = account.at("missing_sources"); !missing.empty())
    text +=
        std::format("  the catalog lacks these sources, which reble load TABLE FILE can make: {}\n",
                    first_items(missing));
  if (const Json& taken = account.at("existing_tables"); !taken.empty())
    text += std::format(
        "  these tables exist, and are published to only once lineage.take_over lists them: {}\n",
        first_items(taken));
  return text;
}

}  // namespace reble
