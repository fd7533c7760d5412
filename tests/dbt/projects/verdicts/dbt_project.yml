name: verdicts
profile: verdicts
vars:
  fee: 1
