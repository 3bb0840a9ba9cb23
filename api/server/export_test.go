package server

// RoutePatterns lets the tests walk every route that the server has.
func (s *Server) RoutePatterns() []string { return s.router.Patterns() }
