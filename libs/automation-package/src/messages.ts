// What validation says before a run, and the engine during it.

export const NOT_REMOTE = "'remote: false' is not supported for a keyword that runs on an agent.";
export const ASSERT_WITHOUT_CALL = "An assert must be among the children of a 'callKeyword'.";
export const NO_OPERATOR = "The assert has no 'operator'.";
export const NO_USERS = "'users' and 'pack' must be at least 1.";
export const ENDLESS_GROUP = "With 'iterations: 0' a 'maxDuration' is needed, or it never ends.";
export const ENDLESS_LOOP = "With 'inc: 0' the loop never reaches its end.";
