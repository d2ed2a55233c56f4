"""Program messages whose wording depends on an argument: plural forms and ICU selectors."""
