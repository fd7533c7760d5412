#pragma once

#include "build/ways.h"

// A model's descriptions, on their way into a build.
namespace reble {

// Those that the table has on the base, as far as a model gave them.
Descriptions descriptions_of(const TableState& state, const std::string& base_ref);

// Throws Error with Exit::BadModel if the model describes a column that is not among these.
void check_described_columns(const Model& model, const Fields& columns);

// Gives what any way has written the descriptions that are demanded, and records them.
void add_descriptions(const BuildJob& job, const Demand& demand, TableWrite& write,
                      Provenance& provenance);

}  // namespace reble
