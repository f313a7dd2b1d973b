mod before_after;
mod differential;
mod planted_bugs;
