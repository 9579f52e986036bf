"""Issues in GitHub or Jira, made from findings."""
