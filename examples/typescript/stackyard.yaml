programs: programs
