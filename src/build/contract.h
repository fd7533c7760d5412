#pragma once

#include "project/model.h"

namespace reble {

// As a table would store it. Throws Error with Exit::BadModel if it is none.
Type type_of(Engine& engine, const TypedColumn& column);

// Binds one of the model's queries. With a contract, it throws Error with Exit::BadModel unless the
// columns meet that, and gives them in its order.
Relation stage_model(Engine& engine, EngineSession& session, const Model& model,
                     const UserQuery& query);

}  // namespace reble
