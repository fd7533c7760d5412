#include "commands/config.h"

#include "support.h"

namespace reble::test {
namespace {

// Four lines, so that what a test adds starts on the fifth.
constexpr std::string_view kWarehouse =
    "warehouse:\n  catalog:\n    type: sql\n    uri: sqlite:///catalog.db\n";

class ConfigFile : public testing::Test {
 protected:
  Config load_whole(std::string_view text, const std::string& profile = {}) {
    write_file(folder.path() / kConfigFile, text);
    return load_config(folder.path() / kConfigFile, profile, environment, report);
  }

  Config load(const std::string& rest, const std::string& profile = {}) {
    return load_whole(std::string(kWarehouse) + rest, profile);
  }

  TempFolder folder;
  Environment environment;
  Report report;
};

TEST_F(ConfigFile, NeedsOnlyACatalog) {
  const Config config = load("");
  EXPECT_EQ(config.branching.space, "default");
  EXPECT_EQ(config.folders.models, folder.path() / "models");
  EXPECT_TRUE(config.git_sync);
  EXPECT_THAT(report.warnings(), IsEmpty());
}

TEST_F(ConfigFile, TheEnvironmentBeatsTheProfileWhichBeatsTheFile) {
  const std::string text =
      "branching: {ttl_days: 1, tag_prefix: keep_}\n"
      "profiles:\n  ci:\n    branching: {ttl_days: 2}\n";
  EXPECT_EQ(load(text).branching.ttl_days, 1);
  EXPECT_EQ(load(text, "ci").branching.ttl_days, 2);
  EXPECT_EQ(load(text, "ci").branching.tag_prefix, "keep_");
  environment["REBLE_BRANCHING__TTL_DAYS"] = "3";
  EXPECT_EQ(load(text, "ci").branching.ttl_days, 3);
}

TEST_F(ConfigFile, AnUnknownProfileIsRefused) {
  EXPECT_THAT([&] { load("profiles: {ci: {}}", "prod"); }, fails(Exit::Usage, "no profile prod"));
}

TEST_F(ConfigFile, VariablesAreExpandedOnceAndStayText) {
  environment = {{"TEAM", "a: ${STAGE} #"}, {"STAGE", "dev"}};
  EXPECT_EQ(load("  namespace: ${TEAM}_${STAGE}").branching.space, "a: ${STAGE} #_dev");
}

TEST_F(ConfigFile, AnUnsetVariableIsNamedWithItsLine) {
  EXPECT_THAT([&] { load("  namespace: ${TEAM}"); },
              fails(Exit::Usage, "reble.yml:5: warehouse.namespace uses ${TEAM}"));
}

TEST_F(ConfigFile, ABadValueFromTheEnvironmentNamesItsVariable) {
  environment["REBLE_BRANCHING__GIT_SYNC"] = "perhaps";
  EXPECT_THAT([&] { load(""); }, fails(Exit::Usage, "REBLE_BRANCHING__GIT_SYNC"));
}

TEST_F(ConfigFile, ABadValueInAProfileNamesTheProfilesLine) {
  EXPECT_THAT(
      [&] { load("branching: {ttl_days: 1}\nprofiles:\n  ci: {branching: {ttl_days: x}}", "ci"); },
      fails(Exit::Usage, "reble.yml:7"));
}

TEST_F(ConfigFile, AByteOrderMarkAndCrlfChangeNothing) {
  const std::string text = std::string(kWarehouse) + "  namespace: shop\n";
  EXPECT_EQ(load_whole("\xEF\xBB\xBF" + replace_all(text, "\n", "\r\n")).branching.space, "shop");
  EXPECT_THAT(report.warnings(), IsEmpty());
}

TEST_F(ConfigFile, UnknownKeysWarnWithTheirLine) {
  load("branching:\n  style: 3\ncolour: red\nstate: {store: local}\n");
  EXPECT_THAT(report.warnings(), ElementsAre("reble.yml:6: unknown key branching.style",
                                             "reble.yml:7: unknown key colour"));
}

TEST_F(ConfigFile, ANearMissDoesNotFallBackToTheDefault) {
  const std::map<std::string, std::string> slips{
      {"  namspace: prod\n", "did you mean warehouse.namespace?"},
      {"dialect: postgres\n", "did you mean lineage.dialect?"},
      {"check: {path: rules}\n", "did you mean checks?"},
      {"branching.git_sync: false\n", "did you mean branching.git_sync?"}};
  for (const auto& slip : slips)
    EXPECT_THAT([&] { load(slip.first); }, fails(Exit::Usage, slip.second)) << slip.first;
}

TEST_F(ConfigFile, EachFaultNamesItsLine) {
  const std::map<std::string, std::string> faults{
      {"branching:\n  ttl_days: soon", "reble.yml:6: branching.ttl_days"},
      {"branching:\n  ttl_days: -1", "reble.yml:6: branching.ttl_days"},
      {"branching: off", "reble.yml:5: branching must hold keys"},
      {"diff:\n  on_missing_key: guess", "reble.yml:6: diff.on_missing_key"},
      {"  namespace: [a, b]", "reble.yml:5: warehouse.namespace"},
      {"version: 2", "reble.yml:5: version"},
      {"diff: a: b", "reble.yml:5:8: invalid YAML"},
      {"\nwarehouse: {}", "reble.yml:6:1: invalid YAML: the key warehouse appears twice"},
      {"diff:\n\tkeys: {}", "line 6 is indented with a tab"}};
  for (const auto& fault : faults)
    EXPECT_THAT([&] { load(fault.first); }, fails(Exit::Usage, fault.second)) << fault.first;
}

TEST_F(ConfigFile, AMissingOrEmptyFileIsAUsageError) {
  EXPECT_THAT([&] { load_config(folder.path() / "none.yml", "", environment, report); },
              fails(Exit::Usage, "none.yml"));
  EXPECT_THAT([&] { load_whole(""); }, fails(Exit::Usage, "reble.yml:1"));
}

TEST_F(ConfigFile, DiffKeysMayBeAListOrText) {
  const Config config = load("diff:\n  keys:\n    Sales: [id, day]\n    stock: id, day\n");
  EXPECT_THAT(config.branching.diff_keys.at("sales"), ElementsAre("id", "day"));
  EXPECT_THAT(config.branching.diff_keys.at("stock"), ElementsAre("id", "day"));
}

TEST_F(ConfigFile, NameReplacementsMayBeNestedOrNot) {
  for (const std::string pairs : {"{'/': x}", "{replace: {'/': x}}"}) {
    EXPECT_THAT(load("branching:\n  name_sanitization: " + pairs).branching.name_replacements,
                ElementsAre(testing::Pair("/", "x")));
  }
}

}  // namespace
}  // namespace reble::test
