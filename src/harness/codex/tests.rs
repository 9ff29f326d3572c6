//! Rollouts written for the purpose.
