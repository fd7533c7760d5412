#include "catalog/nessie/nessie_client.h"

#include <format>
#include <ranges>

#include "base/threads.h"
#include "net/url.h"

namespace reble {
namespace {

constexpr const char* kCommitIdLabel = "reble.commit-id";
constexpr size_t kKeysInRequest = 500;
constexpr int kMaxSends = 3;

std::string tree_path(const NessieRef& ref) {
  return std::format("trees/{}@{}", url_encode(ref.name), ref.hash);
}

Json branch_json(const NessieRef& ref) {
  return {{"type", "BRANCH"}, {"name", ref.name}, {"hash", ref.hash}};
}

Json key_json(const NessieKey& key) { return {{"elements", key}}; }

std::string text_member(const Json& object, std::string_view key) {
  return member(object, key).is_string() ? member(object, key).get<std::string>() : "";
}

Properties commit_labels(const Json& log_entry) {
  Properties labels;
  for (const auto& [key, values] : member(member(log_entry, "commitMeta"), "allProperties").items())
    if (!values.empty()) labels[key] = values.at(0);
  return labels;
}

}  // namespace

NessieKey nessie_key(const TableName& name) {
  NessieKey key = split(name.space, '.');
  key.push_back(name.name);
  return key;
}

Json nessie_operation(const char* type, const NessieKey& key) {
  return {{"type", type}, {"key", key_json(key)}};
}

Json nessie_put(const NessieKey& key, const Json& content) {
  Json put = nessie_operation("PUT", key);
  put["content"] = content;
  return put;
}

Json nessie_namespace(const NessieKey& key, const Properties& properties, const Json& before) {
  Json content = {{"type", "NAMESPACE"}, {"elements", key}, {"properties", properties}};
  if (!before.is_null()) content["id"] = nessie_id(before);
  return content;
}

std::string nessie_id(const Json& content) { return text_member(content, "id"); }

bool is_nessie_table(const Json& content) { return member(content, "type") == "ICEBERG_TABLE"; }

NessieClient::NessieClient(const Properties& properties, const Environment& environment,
                           const std::string& api_url)
    : client_(properties, environment, api_url) {}

std::string NessieClient::require_branch(const std::string& name) {
  const HttpResponse response = client_.send({.path = tree_path({name})});
  const Json found = member(response.json(), "reference");
  if (response.ok() && member(found, "type") == "BRANCH") return found.at("name");
  if (response.ok() && found.is_object())
    throw Error(Exit::Usage, std::format("Nessie's {} is a tag, and takes no commits", name),
                "name a branch under warehouse.catalog");
  const Error error = client_.explain(
      name == "-" ? "find Nessie's default branch" : "find the Nessie branch " + name, response);
  throw Error(Exit::Usage, error.what(),
              error.hint().empty() ? "check uri and ref under warehouse.catalog" : error.hint());
}

NessieContents NessieClient::contents(const NessieRef& ref, const std::vector<NessieKey>& keys) {
  NessieContents found{ref};
  const std::string what = "read the Nessie branch " + ref.name;
  const std::set distinct(keys.begin(), keys.end());
  for (const auto some : distinct | std::views::chunk(kKeysInRequest)) {
    Json requested = Json::array();
    for (const NessieKey& key : some) requested.push_back(key_json(key));
    const Json answer = client_.require(
        {"POST", tree_path(found.ref) + "/contents", {{"requestedKeys", requested}}, true}, what);
    client_.reading(what, [&] {
      found.ref.hash = answer.at("effectiveReference").at("hash");
      for (const Json& item : member(answer, "contents"))
        found.by_key[item.at("key").at("elements").get<NessieKey>()] = item.at("content");
    });
  }
  return found;
}

void NessieClient::each_page(const std::string& path, Properties query, const std::string& what,
                             const std::function<void(const Json&)>& take) {
  for (Paging paging = client_.paging(what);;) {
    const Json page = client_.require({.path = path + "?" + url_encode(query)}, what);
    client_.reading(what, [&] { take(page); });
    const std::string next = text_member(page, "token");
    if (!paging.goes_on(next)) return;
    query["page-token"] = next;
  }
}

NessieContents NessieClient::entries(const NessieRef& ref, const NessieKey& under, bool in_full) {
  Properties query{{"content", in_full ? "true" : "false"}};
  if (!under.empty()) query["prefix-key"] = join(under, ".");
  NessieContents found{ref};
  std::set<std::string> hashes;
  each_page(tree_path(ref) + "/entries", query, "list the Nessie branch " + ref.name,
            [&](const Json& page) {
              hashes.insert(page.at("effectiveReference").at("hash").get<std::string>());
              for (const Json& entry : member(page, "entries"))
                found.by_key[entry.at("name").at("elements").get<NessieKey>()] =
                    in_full ? entry.at("content") : Json{{"type", entry.at("type")}};
            });
  found.ref.hash = *hashes.begin();
  if (hashes.size() == 1) return found;
  // The branch moved between two pages, which a commit cannot.
  if (!ref.hash.empty() || found.ref.hash.empty())
    throw client_.explain("list the Nessie branch " + ref.name, {.status = 200});
  return entries(found.ref, under, in_full);
}

std::string NessieClient::find_commit(const NessieRef& since, const std::string& id) {
  std::string hash;
  each_page(tree_path({since.name}) + "/history", {{"limit-hash", since.hash}},
            "read the log of the Nessie branch " + since.name, [&](const Json& page) {
              for (const Json& entry : member(page, "logEntries")) {
                if (property(commit_labels(entry), kCommitIdLabel) == id)
                  hash = entry.at("commitMeta").at("hash");
              }
            });
  return hash;
}

// The tables cannot show whether it landed, since another engine's next commit leaves only its own
// snapshot. The log can. Every copy names the same expected hash, so at most one lands.
NessieCommit NessieClient::commit(const NessieRef& expected, const Json& operations,
                                  const std::string& message, Properties labels) {
  using enum CommitResult::Outcome;
  const std::string id = labels[kCommitIdLabel] = random_uuid();
  const RestRequest request{
      "POST",
      tree_path(expected) + "/history/commit",
      {{"commitMeta", {{"message", message}, {"properties", labels}}}, {"operations", operations}}};
  const std::string what = "commit to the Nessie branch " + expected.name;
  HttpResponse response = client_.send(request);
  // Even a refusal is checked, since curl repeats a request by itself when a kept connection dies.
  const bool is_refused = !response.ok() && !response.leaves_doubt() && response.status != 409;
  const Uninterruptible finding_out;
  try {
    for (int sends = 1;; ++sends) {
      std::string hash = text_member(member(response.json(), "targetBranch"), "hash");
      if (hash.empty()) hash = find_commit(expected, id);
      if (!hash.empty()) return {{}, hash};
      if (is_refused) break;
      const std::string reason = client_.explain(what, response).what();
      // Nessie also says 409 when it is too busy, and an earlier copy may then still land.
      if (response.status == 409) return {{sends == 1 ? Conflict : Unknown, reason}};
      if (sends == kMaxSends) return {{Unknown, reason}};
      pause_for(int64_t{100} * sends);
      response = client_.send(request);
    }
  } catch (const std::exception& error) {
    return {{Unknown, error.what()}};
  }
  throw client_.explain(what, response);
}

Properties NessieClient::labels_of(const NessieRef& commit) {
  const Json log = client_.require({.path = tree_path(commit) + "/history?max-records=1"},
                                   "read the log of the Nessie branch " + commit.name);
  const Json& entries = member(log, "logEntries");
  return entries.empty() ? Properties() : commit_labels(entries.at(0));
}

Properties NessieClient::branches_starting(const std::string& prefix) {
  Properties hashes;
  each_page("trees", {{"filter", std::format("ref.name.startsWith({})", dump_json(prefix))}},
            "list Nessie's branches", [&](const Json& page) {
              for (const Json& ref : member(page, "references")) {
                if (ref.at("type") == "BRANCH")
                  hashes[ref.at("name").get<std::string>()] = ref.at("hash");
              }
            });
  return hashes;
}

bool NessieClient::change_branch(const RestRequest& request, const std::string& what) {
  const HttpResponse response = client_.send(request);
  if (response.ok() || response.status == 409 || response.status == 404) return response.ok();
  throw client_.explain(what, response);
}

bool NessieClient::create_branch(const std::string& name, const NessieRef& at) {
  return change_branch(
      {"POST", "trees?type=BRANCH&name=" + url_encode(name), branch_json(at), true},
      "create the Nessie branch " + name);
}

bool NessieClient::move_branch(const NessieRef& expected, const NessieRef& to) {
  return change_branch({"PUT", tree_path(expected) + "?type=BRANCH", branch_json(to), true},
                       "move the Nessie branch " + expected.name);
}

bool NessieClient::delete_branch(const NessieRef& expected) {
  return change_branch({"DELETE", tree_path(expected) + "?type=BRANCH", {}, true},
                       "delete the Nessie branch " + expected.name);
}

}  // namespace reble
