#include "net/aws_account.h"

#include <pugixml.hpp>

#include <format>

#include "aws_chain/aws_chain.h"
#include "base/error.h"
#include "base/own_library.h"
#include "net/url.h"

namespace reble {
namespace {

// The chain keeps its own keys fresh, so this is only how often it is asked.
constexpr int64_t kAskAgainMs = 30'000;
constexpr int64_t kRoleLastsMs = 3'600'000;

AwsChainAnswer ask_chain(const std::string& profile, const std::string& ca_file, bool wants_keys) {
  static const auto ask = reinterpret_cast<decltype(&reble_ask_aws_chain)>(
      function_beside_library("libreble_aws.so", "reble_ask_aws_chain"));
  AwsChainAnswer answer;
  ask(profile.c_str(), ca_file.c_str(), wants_keys, &answer);
  return answer;
}

}  // namespace

std::string aws_endpoint(std::string_view service, std::string_view region) {
  return std::format("https://{}.{}.amazonaws.com{}", service, region,
                     region.starts_with("cn-") ? ".cn" : "");
}

AwsAccount::AwsAccount(Properties properties, Environment environment, std::string prefix)
    : properties_(std::move(properties)),
      environment_(std::move(environment)),
      prefix_(std::move(prefix)),
      keys_([this] {
        return setting("role-arn").empty() ? find_keys() : assume_role(find_keys().value);
      }),
      region_([this]() -> Expiring<std::string>::Fetched {
        std::string found = setting("region");
        if (found.empty())
          found = first_property(environment_, {"AWS_REGION", "AWS_DEFAULT_REGION"});
        if (found.empty())
          found =
              ask_chain(profile(), http_settings(properties_, environment_, prefix_).ca_file, false)
                  .region;
        return {found.empty() ? "us-east-1" : found};
      }) {}

std::string AwsAccount::region() { return region_.get(); }

std::string AwsAccount::endpoint(const std::string& service_variable) const {
  std::string url = property(
      properties_, prefix_ + "endpoint",
      first_property(environment_, {"AWS_ENDPOINT_URL_" + service_variable, "AWS_ENDPOINT_URL"}));
  while (url.ends_with('/')) url.pop_back();
  return url.empty() || url.contains("://") ? url : "https://" + url;
}

std::string AwsAccount::source() const {
  if (!setting("access-key-id").empty())
    return std::format("{0}access-key-id and {0}secret-access-key under warehouse.catalog",
                       prefix_);
  return std::format(
      "the AWS credential chain (AWS_ACCESS_KEY_ID, AWS_PROFILE, a role), or set {}access-key-id",
      prefix_);
}

Expiring<AwsKeys>::Fetched AwsAccount::find_keys() {
  if (flag_property(properties_, prefix_ + "anonymous")) return {};
  if (!setting("access-key-id").empty())
    return {{setting("access-key-id"), setting("secret-access-key"), setting("session-token")}};
  const AwsKeys given{property(environment_, "AWS_ACCESS_KEY_ID"),
                      property(environment_, "AWS_SECRET_ACCESS_KEY"),
                      property(environment_, "AWS_SESSION_TOKEN")};
  if (!given.id.empty() && profile().empty()) return {given};
  const AwsChainAnswer found =
      ask_chain(profile(), http_settings(properties_, environment_, prefix_).ca_file, true);
  if (found.id.empty())
    throw Error(Exit::Usage, "no AWS credentials were found", "check " + source());
  return {{found.id, found.secret, found.token}, kAskAgainMs};
}

Expiring<AwsKeys>::Fetched AwsAccount::assume_role(const AwsKeys& own) {
  const std::string session = setting("role-session-name");
  const std::string form =
      url_encode(Properties{{"Action", "AssumeRole"},
                            {"Version", "2011-06-15"},
                            {"RoleArn", setting("role-arn")},
                            {"RoleSessionName", session.empty() ? "reble" : session}});
  const std::string url = first_property(environment_, {"AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"},
                                         aws_endpoint("sts", region()));
  HttpClient http(http_settings(properties_, environment_, prefix_));
  const HttpResponse response = http.send({"POST",
                                           url,
                                           {{"Content-Type", "application/x-www-form-urlencoded"}},
                                           form,
                                           {own, region(), "sts"}});
  pugi::xml_document answer;
  const bool is_whole = answer.load_buffer(response.body.data(), response.body.size());
  const pugi::xml_node keys = answer.select_node("//Credentials").node();
  // Without a key, requests would go unsigned.
  if (!response.ok() || !is_whole || keys.child("AccessKeyId").text().empty()) {
    throw Error(
        Exit::Usage,
        std::format("cannot assume the role {} at {}: {}", setting("role-arn"), shown_url(url),
                    quotable(response.summary() + " " +
                                 answer.select_node("//Message").node().child_value(),
                             {own.secret, own.token})),
        std::format("check {}role-arn", prefix_));
  }
  return {{keys.child_value("AccessKeyId"), keys.child_value("SecretAccessKey"),
           keys.child_value("SessionToken")},
          kRoleLastsMs};
}

}  // namespace reble
