#pragma once

#include <string>

// libreble_aws: the AWS SDK's credential chain, as a library of its own that is loaded on demand.
struct AwsChainAnswer {
  std::string id;
  std::string secret;
  std::string token;
  std::string region;
};

// An empty profile means the default chain. Thread-safe.
extern "C" __attribute__((visibility("default"))) void reble_ask_aws_chain(const char* profile,
                                                                           const char* ca_file,
                                                                           bool wants_keys,
                                                                           AwsChainAnswer* answer);
