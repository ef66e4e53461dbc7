"""The LBP family: any neighbourhood with any rule and any mapping."""
