#pragma once

#include "net/expiring.h"
#include "net/http.h"

namespace reble {

// The keys and region for one AWS service: from PyIceberg's properties under `prefix` ("s3.") or
// "client.", and otherwise from the AWS credential chain. Thread-safe.
class AwsAccount {
 public:
  AwsAccount(Properties properties, Environment environment, std::string prefix);

  // Throws Error with Exit::Usage if there are none.
  AwsKeys keys() { return keys_.get(); }
  // The next call of `keys` fetches them afresh.
  void was_refused(const AwsKeys& refused) { keys_.was_refused(refused); }
  std::string region();
  // The setting, else AWS_ENDPOINT_URL_<SERVICE>, else AWS_ENDPOINT_URL. Empty: AWS's own.
  [[nodiscard]] std::string endpoint(const std::string& service_variable) const;
  // Where the keys come from, for an error's hint.
  [[nodiscard]] std::string source() const;

 private:
  [[nodiscard]] std::string setting(const std::string& name) const {
    return first_property(properties_, {prefix_ + name, "client." + name});
  }
  [[nodiscard]] std::string profile() const { return setting("profile-name"); }
  Expiring<AwsKeys>::Fetched find_keys();
  Expiring<AwsKeys>::Fetched assume_role(const AwsKeys& own);

  Properties properties_;
  Environment environment_;
  std::string prefix_;
  Expiring<AwsKeys> keys_;
  Expiring<std::string> region_;
};

// "https://glue.eu-west-1.amazonaws.com"
std::string aws_endpoint(std::string_view service, std::string_view region);

}  // namespace reble
