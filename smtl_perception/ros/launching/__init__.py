"""What the launch files share: `arguments` reads their values, and `description` builds their actions."""
