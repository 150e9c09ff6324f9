"""What hooks tell an agent that has not asked. Silence is the usual answer, so it is the quick one."""
