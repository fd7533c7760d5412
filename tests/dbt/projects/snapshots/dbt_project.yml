name: histories
profile: histories
