"""From a request to poems; loading and saving a bundle."""
